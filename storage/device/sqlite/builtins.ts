// The runtime's own modules. An import of them would end up in bundles for browsers.
import type * as NodeFs from "node:fs";
import type * as NodeSqlite from "node:sqlite";

function builtin<Module>(name: string): Module {
  const { process } = globalThis as unknown as {
    process: { getBuiltinModule(name: string): Module };
  };
  return process.getBuiltinModule(name);
}

export const fs = (): typeof NodeFs => builtin("node:fs");

export function openDatabase(path: string): NodeSqlite.DatabaseSync {
  return new (builtin<typeof NodeSqlite>("node:sqlite").DatabaseSync)(path);
}
