// deno-lint-ignore-file no-explicit-any
import { assert, assertEquals } from "@std/assert";
import { Ajv2020 } from "ajv/dist/2020.js";
import { eventsOf } from "./events.ts";
import type { Caller } from "./site.ts";

/** Closes each object schema, so that a member which the document leaves out is noticed. */
const closed = (schema: unknown) =>
  JSON.parse(
    JSON.stringify(schema),
    (_, part) =>
      part?.type === "object" && part.properties ? { ...part, additionalProperties: false } : part,
  );

/** A client that knows only the OpenAPI document, and checks each request and answer against it. */
export function openApiClient(document: any) {
  const ajv = new Ajv2020({ strict: false });
  const operations = new Map<string, any>();
  for (const [path, methods] of Object.entries<object>(document.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      operations.set(operation.operationId, { ...operation, path, method: method.toUpperCase() });
    }
  }
  const unused = new Set(operations.keys());

  function check(what: string, schema: object | undefined, value: unknown) {
    assert(schema, `${what} is not in the document`);
    const fits = ajv.validate(closed({ ...schema, components: document.components }), value);
    assert(fits, `${what}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
  }

  function send(caller: Caller, name: string, values: Record<string, unknown>, body: unknown) {
    const { path, method, parameters, requestBody } = operations.get(name);
    const given: Record<string, Record<string, string>> = { path: {}, query: {}, header: {} };
    for (const [key, value] of Object.entries(values)) {
      const parameter = parameters.find(({ name }: any) => name === key);
      check(`${name}'s ${key}`, parameter?.schema, value);
      given[parameter.in][key] = `${value}`;
    }
    if (body === undefined) assert(!requestBody?.required, `${name} needs a body`);
    else {
      const types = Object.keys(requestBody.content);
      const type = given.header["content-type"] = types.at(Array.isArray(body) ? -1 : 0)!;
      check(`${name}'s body`, requestBody.content[type].schema, body);
    }
    const filled = path.replace(
      /{(\w+)}/g,
      (_: string, key: string) => encodeURIComponent(given.path[key]),
    );
    return caller.send(method, `${filled}?${new URLSearchParams(given.query)}`, body, given.header);
  }

  return {
    operations,
    unused,

    /** Makes a request that must get a documented status, or else the given failure. Returns the JSON. */
    async call(
      caller: Caller,
      name: string,
      values = {},
      body?: unknown,
      failure?: number,
    ): Promise<any> {
      const response = await send(caller, name, values, body);
      const text = await response.text();
      const described = operations.get(name).responses[failure ? "default" : response.status];
      assert(
        described && (!failure || failure === response.status),
        `${name}: ${response.status} ${text}`,
      );
      if (!failure) unused.delete(name);
      assertEquals(response.headers.has("etag"), "ETag" in (described.headers ?? {}), name);
      if (!described.content) return assertEquals(text, "", name);
      const type = response.headers.get("content-type")!.split(";")[0];
      const value = type === "application/json" ? JSON.parse(text) : text;
      check(`${name}'s answer`, described.content[type]?.schema, value);
      return value;
    },

    /** Opens a stream and gets a ticket for it. `take` gives the types of its next events. */
    async follow(caller: Caller, name: string, values = {}) {
      await this.call(caller, `${name}Ticket`, values);
      const events = await eventsOf(send(caller, name, values, undefined));
      const schemas = operations.get(name).responses[200].content["text/event-stream"]["x-events"];
      unused.delete(name);
      return {
        async take(count?: number) {
          const taken = await events.take(count);
          for (const [type, data] of taken) {
            check(`${name}'s ${type}`, schemas[type as string], data);
          }
          return taken.map(([type]) => type);
        },
        [Symbol.asyncDispose]: events.close,
      };
    },
  };
}
