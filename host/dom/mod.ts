/**
 * For pages: showing pieces, the shell's behaviour, and an identity that the browser keeps.
 *
 * @module
 */
export { browserIdentity } from "../shell/browser_identity.ts";
export type { LoadState } from "../shell/load.ts";
export { Shell } from "../shell/shell.ts";
export { defineElements, type PosternElement } from "./elements.ts";
export { mount, type MountLabels, type MountOptions, type MountTarget } from "./mount.ts";
export type { PickerLabels } from "../../protocol/pieces/render_messages.ts";
export type { PlaceholderLabels } from "./placeholder.ts";
