export { fromBase64Url, toBase64Url } from "../platform/platform.ts";
