// Refuses a comparison with a value that the schema shows no item can have.
import { quote } from "../errors/errors.ts";
import { isJsonObject, type Json } from "../json/json.ts";
import { definitionOf, type Schema, valuesOf } from "../schema/parts.ts";
import { fieldPath } from "./field.ts";
import { invalidQuery } from "./invalid_query.ts";
import {
  changedField,
  changesValues,
  changesWords,
  declaredIn,
  innerSchemas,
  layersOf,
} from "./schema_fields.ts";

/** The kinds of zod schema whose values are known. Any other may hold anything. */
const KNOWN = /^(string|number|boolean|enum|literal|array|object|null|undefined)$/;

const typeOf = (schema: Schema): string => definitionOf(schema)?.type ?? "";

/** The schemas among `layers` of which a value fits one, or `undefined` if it may be anything. */
function optionsAmong(layers: readonly Schema[] | undefined): Schema[] | undefined {
  const options = layers?.filter((layer) => innerSchemas(layer).length === 0);
  return options?.every((option) => KNOWN.test(typeOf(option))) ? options : undefined;
}

/** The layers of the field at `path`, and whether it may be missing, unless the schema leaves it open. */
function fieldIn(schema: Schema, path: readonly string[]): [Schema[], boolean] | undefined {
  let layers = layersOf(schema);
  let mayBeMissing = false;
  for (const key of path) {
    const options = optionsAmong(layers);
    const declared = options && declaredIn(options, key);
    if (!declared || declared.includes(undefined)) return undefined;
    layers = (declared as Schema[]).flatMap(layersOf);
    mayBeMissing ||= declared.length < options.length ||
      layers.some((layer) => /optional|null|default|undefined/.test(typeOf(layer)));
  }
  return [layers, mayBeMissing];
}

/** Whether a value of `layers` can be `operand`, or with `isBound`, be of its type. */
function canBe(layers: readonly Schema[], operand: Json, isBound = false): boolean {
  if (operand === null && layers.some((layer) => /null/.test(typeOf(layer)))) return true;
  return optionsAmong(layers)?.some((option) =>
    valuesOf(option)?.some((value) =>
      isBound ? typeof value === typeof operand : (value ?? null) === operand
    ) ?? (operand !== null && typeOf(option) === typeof operand)
  ) ?? true;
}

/** As `fieldIn`, by the field's name. Throws if that is a nested field's without its `$.`. */
function fieldNamed(schema: Schema, field: string): [Schema[], boolean] | undefined {
  const found = fieldIn(schema, fieldPath(field).path);
  if (found || !field.includes(".") || !fieldIn(schema, field.split("."))) return found;
  throw invalidQuery(`a nested field is named as in ${quote(`$.${field}`)}: got ${quote(field)}`);
}

function membersOf(layers: readonly Schema[]): Schema[] {
  return layers.map(definitionOf)
    .flatMap((def) => [def?.element, def?.rest, ...def?.items ?? []])
    .flatMap((member) => member ? layersOf(member) : []);
}

/** Checks one of the fields of a search. */
export function checkSearched(schema: Schema, field: string): void {
  const [layers] = fieldNamed(schema, field) ?? [];
  if (!layers) return;
  const members = membersOf(layers);
  if (members.some(changesWords)) throw changedField(field);
  if (canBe(layers, "", true) || canBe(members, "", true)) return;
  throw invalidQuery(`by the schema, ${quote(field)} has no text to search`);
}

/** Checks the field by which items are counted. */
export function checkCountedBy(schema: Schema, field: string): void {
  const [layers] = fieldNamed(schema, field) ?? [];
  if (!layers) return;
  const members = membersOf(layers);
  if (members.some(changesValues)) throw changedField(field);
  if (["", 0, true].some((one) => canBe(layers, one, true) || canBe(members, one, true))) return;
  throw invalidQuery(`by the schema, ${quote(field)} has no string, number or boolean to count by`);
}

/** Checks what a plan's `where` has for `field`. */
export function checkOperands(schema: Schema, field: string, given: Json): void {
  const found = fieldNamed(schema, field);
  if (!found) return;
  const [layers, mayBeMissing] = found;
  const members = membersOf(layers);
  for (const [operator, operands] of Object.entries(isJsonObject(given) ? given : { in: given })) {
    const isMember = operator === "contains";
    if (isMember && members.some(changesValues)) throw changedField(field);
    for (const operand of [operands].flat()) {
      const fits = isMember
        ? !optionsAmong(layers) || canBe(members, operand)
        : (operand === null && mayBeMissing) || canBe(layers, operand, /^[gl]t/.test(operator));
      if (fits) continue;
      throw invalidQuery(
        `by the schema, ${quote(field)} ` +
          (isMember === (members.length > 0)
            ? `never ${isMember ? "contains" : "compares with"} ${quote(operand)}`
            : isMember
            ? "is not an array, so it has no contains"
            : `is an array: test it with { contains }, and not with ${quote(operand)}`),
      );
    }
  }
}
