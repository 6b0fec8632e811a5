import { assertEquals, assertRejects } from "@std/assert";
import { StoreError } from "../../mod.ts";
import { Database } from "../../storage/server/store/postgres/database.ts";
import { tempFolder } from "../support/process.ts";
import { postgresForFile, sql } from "./support.ts";

const postgres = await postgresForFile();

Deno.test("sslrootcert accepts only what its CA signed", async () => {
  using folder = tempFolder();
  const openssl = (line: string) => {
    const { success } = new Deno.Command("openssl", { args: line.split(" "), cwd: folder.path })
      .outputSync();
    assertEquals(success, true, line);
  };
  const request = (name: string, subject: string, more: string) =>
    openssl(`req -new -newkey rsa:2048 -nodes -keyout ${name}.key -subj /CN=${subject} ${more}`);
  for (const ca of ["real", "forged"]) request(ca, "root", `-x509 -out ${ca}.crt`);
  request("middle", "middle", "-out middle.csr");
  request("server", "localhost", "-out server.csr");
  Deno.writeTextFileSync(`${folder.path}/server.ext`, "subjectAltName=DNS:localhost");
  Deno.writeTextFileSync(`${folder.path}/middle.ext`, "basicConstraints=critical,CA:true");
  const read = (name: string) => Deno.readTextFileSync(`${folder.path}/${name}`);
  /** Without extensions, OpenSSL before 3.2 makes an X.509 v1 certificate. */
  function sign(name: string, ca: string, version: 1 | 3): string {
    const extensions = version === 3 ? ` -extfile ${name}.ext` : "";
    openssl(
      `x509 -req -in ${name}.csr -CA ${ca}.crt -CAkey ${ca}.key -out ${name}.crt${extensions}`,
    );
    return read(`${name}.crt`);
  }
  const throughMiddle = (ca: string, version: 1 | 3) =>
    [sign("middle", ca, version), sign("server", "middle", 3)].reverse().join("");

  const url = await postgres.newDatabase();
  const [{ data_directory: data }] = await sql<Record<string, string>>(url, "SHOW data_directory");
  await sql(url, "ALTER SYSTEM SET ssl = on");
  const query = `?sslmode=verify-full&sslrootcert=${folder.path}/real.crt`;
  const cases: [chain: string, isGood: boolean][] = [
    [sign("server", "real", 3), true],
    [sign("server", "real", 1), true],
    [throughMiddle("real", 3), true],
    [sign("server", "forged", 1), false],
    [throughMiddle("forged", 1), false],
  ];
  for (const [chain, isGood] of cases) {
    await postgres.stop();
    for (const [name, text] of [["server.crt", chain], ["server.key", read("server.key")]]) {
      Deno.writeTextFileSync(`${data}/${name}`, text, { mode: 0o600 });
      Deno.chownSync(`${data}/${name}`, Deno.statSync(data).uid, null);
    }
    await postgres.start();
    await using db = new Database(url.replace("127.0.0.1", "localhost") + query);
    if (isGood) await db.query("SELECT 1");
    else await assertRejects(() => db.query("SELECT 1"), StoreError, "certificate");
  }
});
