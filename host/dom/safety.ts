// A pattern may put document text anywhere in its JSX. None of it may come to run as code.

/** Tags that run their text or load code, that change the page's URLs, or that can set an attribute. */
const FORBIDDEN_TAGS = /^(script|style|i?frame|frameset|object|embed|base|meta|link|set|animate)$/i;
const URL_ATTRIBUTES = /^(href|xlink:href|src|action|formaction|poster|ping|cite|background)$/i;
const SAFE_PROTOCOLS = /^(https?|mailto|tel|blob):$/;

export function isSafeTag(tag: string): boolean {
  return /^[a-z][\w-]*$/i.test(tag) && !FORBIDDEN_TAGS.test(tag);
}

export function isSafeAttribute(element: Element, name: string, value: string): boolean {
  if (!/^[a-z][\w:.-]*$/i.test(name) || /^on/i.test(name)) return false;
  if (!URL_ATTRIBUTES.test(name)) return true;
  // The browser's own parser, since it ignores tabs and newlines inside a scheme.
  const protocol = URL.parse(value, "https://relative.invalid")?.protocol ?? "";
  return SAFE_PROTOCOLS.test(protocol) || (protocol === "data:" && element.localName === "img");
}
