// What all buttons and forms share: running a call, and showing how it went.

import { call } from "./api.js";
import { byId, el, sentence, show } from "./dom.js";

// changed is the event that follows each change to the crawl, so that the page shows its effect at once.
export const changed = "crawl-changed";

export async function change(method, path, body) {
  const answer = await call(method, path, body);
  document.dispatchEvent(new Event(changed));
  return answer;
}

// on runs action for an event, and shows its answer or its error in the element answerId.
export function on(id, type, answerId, action) {
  byId(id).addEventListener(type, async (event) => {
    if (type === "submit") event.preventDefault();
    try {
      show(byId(answerId), await action(event));
    } catch (error) {
      show(byId(answerId), el("span", { class: "failure" }, sentence(error.message)));
    }
  });
}

// toggle is like on, for a button whose click changes what it does. It ignores the
// second half of a double click, which would undo the first.
export function toggle(id, answerId, action) {
  const doubleClick = 600; // milliseconds
  const button = byId(id);
  button.addEventListener("click", (event) => {
    if (event.detail > 1 || button.ariaDisabled) {
      event.stopImmediatePropagation();
      return;
    }
    button.ariaDisabled = "true";
    setTimeout(() => (button.ariaDisabled = null), doubleClick);
  });
  on(id, "click", answerId, action);
}

// onButton is like on, for the buttons inside the element id. action gets the button's data.
export function onButton(id, answerId, action) {
  byId(id).addEventListener("click", (event) => {
    if (!event.target.matches("button") || event.detail > 1) event.stopImmediatePropagation();
  });
  on(id, "click", answerId, ({ target }) => action(target.dataset));
}
