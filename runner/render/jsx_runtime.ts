/**
 * What JSX compiles to, under `"jsxImportSource": "@postern/runtime"`.
 *
 * @module
 */
import type { Link } from "../../protocol/document/link.ts";
import type { Computed } from "../builder/types.ts";
import { type Child, type Component, type ElementProps, VNode } from "./vnode.ts";

/** Makes an element. */
export function jsx(
  type: string | Component,
  props: Record<string, unknown>,
  key?: unknown,
): VNode {
  return new VNode(type, props, key);
}

export { jsx as jsxDEV, jsx as jsxs };

/** Groups children without an element around them. */
export function Fragment({ children }: { readonly children?: Child }): Child {
  return children;
}

/** The types of JSX. */
export declare namespace JSX {
  /** What a JSX expression is. */
  type Element = VNode;
  /** What can be a tag. */
  type ElementType = string | Component;
  /** What every element and component takes. */
  interface IntrinsicAttributes {
    /** Tells an element from its siblings. */
    readonly key?: string | number;
  }
  /** Names the prop that holds the children. */
  interface ElementChildrenAttribute {
    /** The children. */
    children: unknown;
  }
  /** The tags. */
  interface IntrinsicElements {
    /** Shows the `ui` output of the piece that `of` leads to. */
    "postern-render": ElementProps & { readonly of: Link | Computed<unknown> | undefined };
    /** Shows one of the pieces that the list `of` links to, with buttons for the others. */
    "postern-picker": ElementProps & {
      readonly of: Link | Computed<unknown> | undefined;
      readonly previous?: Child;
      readonly next?: Child;
    };
    /** Any other tag. */
    [tag: string]: ElementProps;
  }
}
