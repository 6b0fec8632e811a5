import * as z from "zod/mini";
import { API_METADATA, type Schema } from "../calls/route_description.ts";

export type JsonSchema = Record<string, unknown>;

/** Turns zod schemas into JSON Schemas, and collects the components to which they refer. */
export class JsonSchemas {
  readonly components: Record<string, JsonSchema> = {};

  of(schema: Schema): JsonSchema {
    // Inside an object, so that a schema which is itself a component becomes a reference too. As
    // an input, an object allows further members, so that a later release can add some.
    const made = z.toJSONSchema(z.object({ it: schema }), { io: "input", metadata: API_METADATA });
    const { properties, $defs } = JSON.parse(
      JSON.stringify(made).replaceAll('"#/$defs/', '"#/components/schemas/'),
    );
    Object.assign(this.components, $defs);
    return properties.it;
  }
}
