// The page's address. All of a view's state is in it, so that it can be shared, and Back undoes a choice.

const BURST_MS = 1000;

export const address = () => new URL(location.hash.slice(1), location.origin);

export class Link {
  #leaving = new AbortController();
  #last = {};

  /** Aborted when the visitor leaves the view. */
  signal = this.#leaving.signal;

  /** A view that sets this is kept, and told, when Back or Forward changes only the query. */
  onquery = null;

  constructor({ pathname, searchParams }) {
    const [, section, id] = pathname.split("/");
    Object.assign(this, { path: pathname, section, id, query: searchParams });
  }

  leave() {
    this.#leaving.abort();
  }

  /** Make `query` a new entry in the history. Quick changes of one `control`, as in typing, make only one. */
  push(control) {
    const { control: before, hash, time } = this.#last;
    const goesOn = control && control === before && hash === location.hash && performance.now() - time < BURST_MS;
    history[goesOn ? "replaceState" : "pushState"](null, "", this.#hash);
    this.#last = { control, hash: location.hash, time: performance.now() };
  }

  replace() {
    history.replaceState(null, "", this.#hash);
  }

  get #hash() {
    return `#${this.path}${this.query.size ? `?${this.query}` : ""}`;
  }
}
