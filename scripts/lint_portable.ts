// A plugin for `deno lint`. It keeps what Node 22 lacks out of the package's source.
/// <reference lib="deno.unstable" />
import { pathToFileURL } from "node:url";

const ROOT = new URL("../", import.meta.url);
const SOURCE = /^((host|protocol|runner|storage|worker)\/|(mod|worker)\.ts$)/;
const PLATFORM = "protocol/platform/";

/** Members of the standard library that are newer than Node 22. */
const NEWER_METHODS = /^((to|from|setFrom)(Base64|Hex)|getOrInsert(Computed)?)$/;
const NEWER_STATICS = ["Promise.try", "RegExp.escape", "Error.isError", "Math.sumPrecise"];
const NEWER_GLOBALS = ["Deno", "Temporal", "URLPattern", "Float16Array", "reportError"];

const plugin: Deno.lint.Plugin = {
  name: "postern",
  rules: {
    portable: {
      create(context) {
        const file = pathToFileURL(context.filename).href.replace(ROOT.href, "");
        if (!SOURCE.test(file) || file.startsWith(PLATFORM)) return {};
        const report = (node: Deno.lint.Node, name: string) =>
          context.report({
            node,
            message: `Node 22 has no ${name}`,
            hint: `Use a "node:" module, or ${PLATFORM}platform.ts`,
          });
        return {
          Identifier(node) {
            if (NEWER_GLOBALS.includes(node.name)) report(node, node.name);
          },
          MemberExpression(node) {
            if (node.property.type !== "Identifier") return;
            const { name } = node.property;
            const whole = node.object.type === "Identifier" ? `${node.object.name}.${name}` : name;
            if (NEWER_METHODS.test(name) || NEWER_STATICS.includes(whole)) report(node, whole);
          },
        };
      },
    },
  },
};

export default plugin;
