// Lists whose entries outlive an update.

/** Shows items through parts: objects with an `element` and `update(item)`, made once for each key. */
export class KeyedList {
  parts = new Map();
  #parent;
  #keyOf;
  #create;

  constructor(parent, keyOf, create) {
    [this.#parent, this.#keyOf, this.#create] = [parent, keyOf, create];
  }

  /** Moves only the elements that are out of place, since a moved one loses the keyboard's focus. */
  show(items) {
    const keys = new Set(items.map(this.#keyOf));
    for (const [key, part] of this.parts) {
      if (keys.has(key)) continue;
      part.element.remove();
      part.close?.();
      this.parts.delete(key);
    }
    items.forEach((item, place) => {
      const key = this.#keyOf(item);
      if (!this.parts.has(key)) this.parts.set(key, this.#create(item));
      const part = this.parts.get(key);
      part.update(item);
      const occupant = this.#parent.children[place];
      if (occupant !== part.element) this.#parent.insertBefore(part.element, occupant ?? null);
    });
  }
}

/** Items with an `id`, which keep their order while they are read. A button then offers the newer order. */
export class HeldList {
  items = [];
  #button;
  #render;
  #isBeingRead;

  constructor(button, render, isBeingRead) {
    [this.#button, this.#render, this.#isBeingRead] = [button, render, isBeingRead];
  }

  get isBehind() {
    return !this.#button.hidden;
  }

  /** `onShown` is called if and when these items take the place of the old. */
  offer(fresh, onShown) {
    const accept = () => {
      this.show(fresh);
      onShown?.();
    };
    if (!this.items.length || !this.#isBeingRead()) return accept();
    this.#button.hidden = fresh.every((item, place) => item.id === this.items[place]?.id);
    this.#button.onclick = () => {
      accept();
      window.scrollTo(0, 0);
    };
    this.revise(fresh);
  }

  /** Brings up to date those of the items that are shown. */
  revise(fresh) {
    const byId = new Map(fresh.map((item) => [item.id, item]));
    this.items = this.items.map((item) => byId.get(item.id) ?? item);
    this.#render(this.items);
  }

  append(older) {
    const shown = new Set(this.items.map((item) => item.id));
    this.items = [...this.items, ...older.filter((item) => !shown.has(item.id))];
    this.#render(this.items);
  }

  show(items) {
    this.items = items;
    this.#button.hidden = true;
    this.#render(items);
  }
}
