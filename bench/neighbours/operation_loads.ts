// Loads that work on a whole space or store, or on the serving runtime.
import { DatabaseSync } from "node:sqlite";
import { setTimeout as pause } from "node:timers/promises";
import { call } from "../../host/controller/internals.ts";
import type { ExportPage } from "../../protocol/document/export.ts";
import { postgresProgram } from "../../scripts/postgres.ts";
import { isPostgresUrl } from "../../storage/server/store/location.ts";
import { denoOk } from "../../tests/support/process.ts";
import { connect, filledSpace, type Load, type Site, task } from "./load.ts";
import type { Spinner } from "./patterns.ts";

async function backUp({ store, folder }: Site): Promise<unknown> {
  const file = `${folder}/backup`;
  if (!isPostgresUrl(store)) {
    return await denoOk(["run", "-A", "host/cli/mod.ts", "backup", file, "--store", store]);
  }
  return await runPostgres("pg_dump", ["--format=custom", `--file=${file}`, store]);
}

/** Whether the store still has rows of a deleted space. */
async function isPurging({ store }: Site): Promise<boolean> {
  if (isPostgresUrl(store)) {
    return await runPostgres("psql", ["-XAtc", "SELECT 1 FROM postern.purges", store]) !== "";
  }
  using db = new DatabaseSync(store, { readOnly: true });
  return !!db.prepare("SELECT 1 FROM purges").get();
}

/** Runs one of PostgreSQL's programs, and returns what it printed. */
async function runPostgres(program: string, args: string[]): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(postgresProgram(program), { args })
    .output();
  if (!success) throw new Error(`${program} failed: ${new TextDecoder().decode(stderr)}`);
  return new TextDecoder().decode(stdout);
}

const note = (i: number) => ({ title: `Note ${i}`, text: `${i} `.repeat(200) });

export const OPERATION_LOADS: Record<string, Load> = {
  "delete-space": {
    async prepare(site) {
      const owner = await connect(site);
      const space = await filledSpace(owner, 200_000, task);
      return async () => {
        await owner.deleteSpace(space);
        // The answer comes before the rows are removed.
        if (!await isPurging(site)) throw new Error("The removal of the rows was not seen");
        while (await isPurging(site)) await pause(500);
      };
    },
  },
  "export": {
    async prepare(site) {
      const owner = await connect(site);
      const space = await filledSpace(owner, 30_000, note);
      return async () => {
        let after: string | undefined;
        do {
          const page: ExportPage = await call(owner, { space, kind: "export", args: { after } });
          after = page.next;
        } while (after);
      };
    },
  },
  "backup": {
    async prepare(site) {
      await filledSpace(await connect(site), 30_000, note);
      return () => backUp(site);
    },
  },
  "endless-handler": {
    serveArgs: ["--patterns", import.meta.resolve("./patterns.ts"), "--timing", "stall=1000"],
    async prepare(site) {
      const piece = async () => {
        const client = await connect(site);
        return await client.createPiece<typeof Spinner>(await client.createSpace(), "spinner");
      };
      const [offender, other] = [await piece(), await piece()];
      return async () => {
        const hasFailed = await offender.handlers.spin().then(() => false, () => true);
        if (!hasFailed) throw new Error("The handler was not stopped");
        await other.handlers.add();
      };
    },
  },
};
