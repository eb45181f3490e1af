// Talks to the coordinator.

const PAUSE_MS = 1000; // The least time between two refreshes.
const MAX_AGE_MS = 20_000; // After this, an answer is fetched again even if nothing has changed.

/** A page that was opened as http://user:password@host/ may not fetch relative addresses. */
export const address = (path) => new URL(`api/${path}`, location.origin + location.pathname);

/** Leaves out the parameters that have no value. */
export const query = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => (value ?? "") !== ""));

/** Resolves to a successful response, or throws the server's words with its `status` and `code`. */
export async function ask(path, { method, body, signal } = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(address(path), { method, headers, body: JSON.stringify(body), signal }).catch(
    () => Promise.reject(new Error("the coordinator cannot be reached")),
  );
  if (response.ok) return response;
  const { error, code } = await response.json().catch(() => ({}));
  const { status } = response;
  throw Object.assign(new Error(error ?? `the coordinator answered ${status}`), { status, code });
}

/** Keeps a part of the page up to date, with one request at a time, so a slow link cannot starve it. */
export class Loader {
  #load;
  #fail;
  #running;
  #busy = false;
  #version;
  #changed = 0;

  /** `load` is given a function that fetches `{json, next}`, and never returns once it is abandoned. */
  constructor(load, fail) {
    [this.#load, this.#fail] = [load, fail];
  }

  /** Abandons the request under way, whose question is no longer asked. */
  async restart(version, load = this.#load) {
    this.#running?.abort();
    const { signal } = (this.#running = new AbortController());
    [this.#busy, this.#version, this.#changed] = [true, version, performance.now()];
    try {
      await load(async (path) => {
        const response = await ask(path, { signal });
        const json = await response.json();
        signal.throwIfAborted();
        return { json, next: response.headers.get("Link")?.match(/<(.*)>/)[1] };
      });
    } catch (error) {
      if (signal.aborted) return;
      this.#version = undefined;
      this.#fail(error);
    }
    [this.#busy, this.#changed] = [false, performance.now()];
  }

  /** `version` is any value that changes when the answer may have. */
  refresh(version) {
    const age = performance.now() - this.#changed;
    if (age > MAX_AGE_MS || (!this.#busy && version !== this.#version && age > PAUSE_MS)) {
      this.restart(version);
    }
  }
}
