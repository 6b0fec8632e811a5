/**
 * A member of a node as the DOM defines it, with a method bound. A form's fields and a document's
 * images hide members of the same name, such as `remove`, and a name can come from a document.
 */
export function native<T extends Node, Name extends keyof T>(node: T, name: Name): T[Name] {
  const member = Reflect.get(Object.getPrototypeOf(node), name, node);
  return typeof member === "function" ? member.bind(node) : member;
}
