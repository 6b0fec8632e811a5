// A browser makes one group of all the radio buttons that share a name and a form, or have no form.
// So that two pieces don't share a group, a button outside its own piece's forms gets a suffix.

const SUFFIX = /~postern-\d+-\d+$/;

let mounts = 0;

/** A field's name as its pattern wrote it. */
export function withoutScope(name: string): string {
  return name.replace(SUFFIX, "");
}

/** Keeps the names of one mount's radio buttons apart from other pieces', and from the page's. */
export class RadioNames {
  readonly #mount = ++mounts;
  readonly #suffixes = new WeakMap<Element, string>();

  scope(input: Element, scope: number): void {
    this.#suffixes.set(input, `~postern-${this.#mount}-${scope}`);
  }

  /**
   * Sets an attribute through `set`, and also updates the input's `name` if the attribute affects
   * its group.
   */
  setAttribute(
    element: Element,
    [attribute, value]: readonly [string, string | null],
    set: (element: Element, attribute: string, value: string | null) => void,
  ): void {
    const suffix = this.#suffixes.get(element);
    if (!suffix || !/^(name|type|form)$/i.test(attribute)) return set(element, attribute, value);
    const input = element as HTMLInputElement;
    const isName = attribute.toLowerCase() === "name";
    const name = isName ? value : input.getAttribute("name");
    // Even a moment in the wrong group would uncheck a button there.
    input.removeAttribute("name");
    if (!isName) set(input, attribute, value);
    if (name === null) return;
    const isScoped = name !== "" && input.type === "radio" && !input.hasAttribute("form");
    set(input, "name", withoutScope(name) + (isScoped ? suffix : ""));
  }
}
