// A throwaway PostgreSQL cluster on loopback, for tests, benchmarks and `deno task cluster`.
import { existsSync, readdirSync } from "node:fs";

/** Debian keeps the server's programs off the PATH. */
const DEBIAN = "/usr/lib/postgresql";

export function postgresProgram(name: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).map(Number) : [];
  return versions.length > 0 ? `${DEBIAN}/${Math.max(...versions)}/bin/${name}` : name;
}

/** PostgreSQL refuses to run as root. */
const asRoot = Deno.uid() === 0;

async function run(...command: string[]): Promise<void> {
  const [name, ...args] = asRoot ? ["runuser", "-u", "postgres", "--", ...command] : command;
  const { success, stdout, stderr } = await new Deno.Command(name, { args, cwd: "/" }).output();
  if (!success) throw new Error(`${command[0]} failed: ${await new Blob([stdout, stderr]).text()}`);
}

export interface Postgres extends AsyncDisposable {
  readonly password: string;
  /** Makes an empty database, or a copy of one that is not in use, and returns its URL. */
  newDatabase(copyOf?: string): Promise<string>;
  /** As a crash would. */
  stop(): Promise<void>;
  start(): Promise<void>;
}

export async function startPostgres(): Promise<Postgres> {
  await run(postgresProgram("initdb"), "--version").catch((cause) => {
    throw new Error('PostgreSQL is not installed: on Debian, "apt-get install postgresql"', {
      cause,
    });
  });
  const folder = await Deno.makeTempDir({ prefix: "postern-postgres-" });
  // Other users of this machine can reach its port.
  const password = crypto.randomUUID();
  await Deno.writeTextFile(`${folder}/password`, password);
  if (asRoot) await new Deno.Command("chown", { args: ["-R", "postgres", folder] }).output();
  const probe = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const { port } = probe.addr;
  probe.close();
  const data = `${folder}/data`;
  const control = (...args: string[]) =>
    run(postgresProgram("pg_ctl"), "-D", data, "-l", `${folder}/log`, "-w", ...args);
  const start = () => control("-o", `-p ${port} -h 127.0.0.1 -k ${folder}`, "start");
  const stop = () => control("-m", "immediate", "stop");
  const remove = async () => {
    if (existsSync(`${data}/postmaster.pid`)) await stop();
    await Deno.remove(folder, { recursive: true });
  };
  await run(
    postgresProgram("initdb"),
    ...["-D", data, "-U", "postern", "-E", "UTF8", "--locale=C", "--no-sync"],
    ...["--auth-local=trust", "--auth-host=scram-sha-256", `--pwfile=${folder}/password`],
  ).then(start).catch((error) => remove().then(() => Promise.reject(error)));
  let databases = 0;
  return {
    password,
    start,
    stop,
    async newDatabase(copyOf) {
      const name = `postern${++databases}`;
      const template = copyOf ? ["-T", new URL(copyOf).pathname.slice(1)] : [];
      await run(
        postgresProgram("createdb"),
        "-h",
        folder,
        "-p",
        `${port}`,
        "-U",
        "postern",
        ...template,
        name,
      );
      return `postgres://postern:${password}@127.0.0.1:${port}/${name}`;
    },
    [Symbol.asyncDispose]: remove,
  };
}
