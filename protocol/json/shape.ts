/**
 * A sequence of keys, and the longer ones that start with it. V8 has a hidden class for each, which all
 * objects that start with those keys share. A new `Shape` is the empty sequence.
 */
export class Shape {
  /** How many of the objects that were counted start with these keys. */
  uses = 0;
  readonly #key: string;
  /** Most shapes go on in only one way, and so need no map. */
  #first: Shape | undefined;
  #others: Map<string, Shape> | undefined;

  constructor(key = "") {
    this.#key = key;
  }

  /** Counts one more use of the shape that goes on with `key`, and returns it. */
  use(key: string): Shape {
    let next = this.#find(key);
    if (!next) {
      next = new Shape(key);
      if (this.#first) (this.#others ??= new Map()).set(key, next);
      else this.#first = next;
    }
    next.uses++;
    return next;
  }

  /** Takes back a `use`, if there was one. */
  release(key: string): Shape | undefined {
    const next = this.#find(key);
    if (!next || --next.uses > 0) return next;
    if (next === this.#first) this.#first = undefined;
    else this.#others!.delete(key);
    return next;
  }

  #find(key: string): Shape | undefined {
    return this.#first && this.#first.#key === key ? this.#first : this.#others?.get(key);
  }
}
