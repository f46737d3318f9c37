// call asks the crawl. Its errors carry the HTTP status, if there was an answer.
export async function call(method, path, body, timeout = method === "GET" ? 20e3 : 600e3) {
  // Not a relative URL: fetch refuses one if the page's address holds the token.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const signal = AbortSignal.timeout(timeout);
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method, signal, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The crawl does not answer.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response.json().catch(() => ({ error: `The answer was ${response.status}.` }));
  throw Object.assign(new Error(problem.error), { status: response.status });
}
