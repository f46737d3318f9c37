// Runs in every document before the document's own scripts. It keeps the page from opening
// windows, sending forms and downloading, and gives the crawler the functions of __troupe.
(() => {
  const { setTimeout, setInterval, clearTimeout, requestAnimationFrame, MutationObserver, Promise, Map, WeakSet } = window;
  const now = performance.now.bind(performance);
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  // A document that is still loading its style sheets gets no frames.
  const nextFrame = () => new Promise((resolve) => { requestAnimationFrame(resolve); setTimeout(resolve, 500); });

  window.open = () => null;
  HTMLFormElement.prototype.submit = () => {};
  addEventListener("submit", (event) => event.preventDefault(), true);
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.downloadRequest !== null) event.preventDefault();
  });
  if (window !== top) return;

  // The page's pending timers, by id.
  const timers = new Map();
  let emptied = false;
  const track = (start, repeats) => (callback, delay, ...rest) => {
    if (emptied) return 0;
    if (typeof callback !== "function") return start(callback, delay);
    const id = start(() => {
      if (!repeats) timers.delete(id);
      callback.apply(window, rest);
    }, delay);
    timers.set(id, { delay: Number(delay) || 0, repeats });
    return id;
  };
  window.setTimeout = track(setTimeout, false);
  window.setInterval = track(setInterval, true);
  window.clearTimeout = window.clearInterval = (id) => {
    timers.delete(id);
    clearTimeout(id);
  };
  const hasTimer = (test) => [...timers.values()].some(test);

  // roots returns the document and all its open shadow roots.
  const roots = () => {
    const found = [document];
    for (const root of found) {
      for (const element of root.querySelectorAll("*")) if (element.shadowRoot) found.push(element.shadowRoot);
    }
    return found;
  };
  const select = (selector, key = "") => {
    try {
      return roots().flatMap((root) => [...root.querySelectorAll(selector)]);
    } catch {
      throw new Error(`${key} is "${selector}", which is no selector that a browser knows`);
    }
  };

  // textLength counts the characters of the page's own text, and stops at enough.
  const notText = /^(script|style|noscript|template|svg|nav|header|footer|aside)$/;
  const textLength = (node, enough) => {
    if (node.nodeType === 3) return node.data.trim().length;
    if (notText.test(node.localName)) return 0;
    let length = node.shadowRoot ? textLength(node.shadowRoot, enough) : 0;
    for (let child = node.firstChild; child && length < enough; child = child.nextSibling) length += textLength(child, enough - length);
    return length;
  };

  // size grows when more content comes.
  const size = () => roots().reduce((sum, root) => sum + root.querySelectorAll("*").length, textLength(document, Infinity));

  // scroller returns what scrolls: the document, or else its largest element with a scroll bar.
  const scroller = () => {
    const overflows = (element) => element.scrollHeight > element.clientHeight + 1;
    const whole = document.scrollingElement ?? document.documentElement;
    if (overflows(whole)) return whole;
    const area = (element) => element.clientWidth * element.clientHeight;
    const inner = select("*").filter((element) => overflows(element) && /auto|scroll/.test(getComputedStyle(element).overflowY));
    return inner.sort((a, b) => area(b) - area(a))[0] ?? whole;
  };

  // scroll goes to the end a screen at a time, so that everything comes into view once.
  const scroll = async () => {
    const element = scroller();
    const end = element.scrollHeight;
    const step = Math.max(element.clientHeight, (end - element.scrollTop) / 60, 100);
    for (let top = element.scrollTop; top < end; top += step) {
      element.scrollTo({ top: top + step, behavior: "instant" });
      await nextFrame();
    }
  };

  // click clicks the first match whose last click, if any, brought more. It reports whether there was one.
  const fruitless = new WeakSet();
  let lastClick = null;
  const click = (selector, neverClick) => {
    const acts = (element) => neverClick !== "" &&
      [element.textContent, element.ariaLabel, element.value].some((label) => new RegExp(neverClick, "i").test(label ?? ""));
    if (lastClick && size() <= lastClick.size) fruitless.add(lastClick.element);
    const element = select(selector, "render.click").find((match) =>
      !fruitless.has(match) && !match.disabled && match.ariaExpanded !== "true" && match.checkVisibility() && !acts(match));
    if (!element) return false;
    lastClick = { element, size: size() };
    element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true, view: window }));
    return true;
  };

  // Libraries for styles in JavaScript put their rules straight into the sheet of an empty <style>, so its markup lacks them.
  const hasOnlyInsertedRules = (node) => node.localName === "style" && node.textContent.trim() === "" && node.sheet?.cssRules.length > 0;
  // rulesOf returns a sheet's rules as the text of a <style>, which no string in them may end.
  const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n").replaceAll("</", "<\\/");

  const isXML = () => document.contentType !== "text/html";
  const hasLegacyCharset = () => !document.characterSet.startsWith("UTF-");

  // A browser sends a query in its page's charset. The DOM is read as UTF-8, so encodeQueries gives an element's copy the queries as they are sent.
  const encodeQueries = (element, copy) => {
    for (const name of ["href", "src"]) {
      if (typeof element[name] === "string" && /^[^#]*\?[^#]*[^\0-\x7f]/.test(element.getAttribute(name))) copy.setAttribute(name, element[name]);
    }
  };

  // flatten copies a node into an HTML document as it is shown: a shadow root in place of its host's children, slots filled, and inserted rules written out.
  const flatten = (node, parent) => {
    if (node.nodeType === Node.CDATA_SECTION_NODE) return parent.append(node.data);
    const isSlot = node.localName === "slot" && node.getRootNode() !== document;
    const copy = isSlot ? parent : parent.appendChild(parent.ownerDocument.importNode(node, node.localName === "template"));
    for (const child of isSlot ? node.assignedNodes({ flatten: true }) : (node.shadowRoot ?? node).childNodes) flatten(child, copy);
    if (hasOnlyInsertedRules(node)) copy.textContent = rulesOf(node.sheet);
    if (node.nodeType === Node.ELEMENT_NODE && !isSlot && hasLegacyCharset()) encodeQueries(node, copy);
    return copy;
  };

  // shownRoot returns the document's root element, or a copy if its markup, read as HTML in UTF-8, does not have all that is shown.
  const shownRoot = () => {
    const adopted = document.adoptedStyleSheets.filter((sheet) => !sheet.disabled);
    const hidesContent = roots().length > 1 || adopted.length > 0 || [...document.querySelectorAll("style")].some(hasOnlyInsertedRules);
    if (!hidesContent && !isXML() && !hasLegacyCharset()) return document.documentElement;
    const root = flatten(document.documentElement, document.implementation.createHTMLDocument().body);
    for (const sheet of adopted) {
      const style = root.querySelector("head")?.appendChild(root.ownerDocument.createElement("style"));
      style?.append(rulesOf(sheet));
      if (sheet.media.length > 0) style?.setAttribute("media", sheet.media.mediaText);
    }
    return root;
  };

  const api = {
    // quiet waits until the page has loaded, and its DOM has not changed for a while. It also waits
    // for timers of up to timerDelay. A page that never rests is given up on after limit.
    async quiet({ time, limit, timerDelay, enoughText, steps }) {
      if (document.readyState !== "complete") {
        await new Promise((resolve) => { addEventListener("load", resolve); setTimeout(resolve, limit); });
      }
      const start = now();
      let changed = start;
      const observer = new MutationObserver(() => { changed = now(); });
      observer.observe(document, { childList: true, characterData: true, subtree: true });
      await nextFrame();
      do await sleep(Math.max(changed + time - now(), 10));
      while (now() < start + limit && (now() < changed + time || hasTimer((timer) => !timer.repeats && timer.delay <= timerDelay)));
      observer.disconnect();
      return {
        ready: document.readyState === "complete" && (!steps.waitFor || select(steps.waitFor, "render.wait_for").length > 0),
        text: textLength(document.body ?? document, enoughText),
        hasTimers: hasTimer((timer) => timer.delay <= 10000),
        size: steps.scroll || steps.click ? size() : 0,
      };
    },

    // more scrolls and clicks once, as the steps say. It reports whether it clicked.
    async more(steps) {
      if (steps.scroll) await scroll();
      return steps.click !== "" && click(steps.click, steps.neverClick);
    },

    toTop() {
      scroller().scrollTo({ top: 0, behavior: "instant" });
    },

    // html returns the DOM. It adds a <base> if a script has changed the address that links are relative to.
    html({ url, limit }) {
      if (!location.protocol.startsWith("http")) throw new Error(`a script replaced the page with a ${location.protocol} address`);
      if (!document.documentElement) return "";
      const syntaxError = isXML() && document.querySelector("parsererror > div");
      if (syntaxError) throw new Error(`the page is served as XHTML, but is not well-formed: ${syntaxError.textContent}`);
      const root = shownRoot();
      for (const element of root.querySelectorAll("noscript")) element.remove();
      const base = document.baseURI.split("#")[0];
      if (base !== url.split("#")[0]) {
        const head = root.querySelector("head");
        const element = root.querySelector("base[href]") ?? head?.insertBefore(document.createElement("base"), head.firstChild);
        element?.setAttribute("href", base);
      }
      const html = (document.doctype || isXML() ? "<!DOCTYPE html>" : "") + root.outerHTML;
      if (html.length > limit) throw new Error("the DOM is larger than limits.page_size");
      return html.toWellFormed();
    },

    // empty ends the page's timers and animations. Opening the document also removes all its listeners.
    // An XML document cannot be opened, so its tab is closed instead.
    empty() {
      emptied = true;
      for (const id of timers.keys()) clearTimeout(id);
      window.requestAnimationFrame = () => 0;
      document.open();
      document.close();
    },
  };
  Object.defineProperty(window, "__troupe", { value: Object.freeze(api) });
})();
