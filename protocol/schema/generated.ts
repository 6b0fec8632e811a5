// A generated default, such as a random id or the time, differs from one parse to the next. No schema
// library says which defaults those are, so they are found by parsing again.
import { equal } from "../json/diff.ts";
import { patched } from "../json/draft.ts";
import { isPlainObject, type Json, memberOf, type Path, valueAt } from "../json/json.ts";

/** How often a default must come out the same to count as constant. One may be a pick among a few. */
const SAMPLES = 24;
/** Over a year, and no whole number of weeks, days, hours, minutes or seconds. */
const CLOCK_SHIFT = 34_567_891_234;

/** The real `Date`, while another stands in for it. */
let realDate: DateConstructor | undefined;

/** Puts the real `Date` back. For use after code was stopped without running its `finally` blocks. */
export function restoreDate(): void {
  if (realDate) globalThis.Date = realDate;
  realDate = undefined;
}

/** What `make` returns while `Date` tells another time. */
function atAnotherTime<T>(make: () => T): T {
  const [real, isNested] = [Date, !!realDate];
  realDate ??= real;
  const now = () => real.now() + CLOCK_SHIFT;
  globalThis.Date = new Proxy(real, {
    get: (_, key) => key === "now" ? now : Reflect.get(real, key),
    construct: (_, given) => Reflect.construct(real, given.length ? given : [now()]),
  });
  try {
    return make();
  } finally {
    if (isNested) globalThis.Date = real;
    else restoreDate();
  }
}

/**
 * A schema's output for `stored`, without the additions that vary. It is `output` itself if none do.
 * `make` parses again, and `output` was made no earlier than `began`.
 */
export function withoutGenerated(
  stored: Json | undefined,
  output: Json | undefined,
  make: () => Json | undefined,
  began: number,
  samples = SAMPLES,
): Json | undefined {
  const ended = Date.now();
  const common = (given?: Json, one?: Json, other?: Json): Json | undefined => {
    if (!Array.isArray(one) && !isPlainObject(one)) {
      // `.default(Date.now)` holds the real function, so its value is known by being the time.
      const isNow = typeof one === "number" && one >= began && one <= ended;
      const isSame = one instanceof Date ? +one === Number(other) : typeof one === "object" ||
        Object.is(one, other);
      return given !== undefined || (isSame && !isNow) ? one : undefined;
    }
    let isSame = true;
    const kept = Object.entries(one).flatMap(([name, member]) => {
      const key = Array.isArray(one) ? +name : name;
      const same = common(memberOf(given, key), member, memberOf(other, key));
      isSame &&= Object.is(same, member);
      return same === undefined ? [] : [[name, same] as const];
    });
    if (isSame) return one;
    return Array.isArray(one) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  };
  output = common(stored, output, atAnotherTime(make));
  for (let i = 1; i < samples; i++) output = common(stored, output, make());
  return output;
}

/** The paths at which a schema's output has a member that `stored` lacks. */
export function additions(stored: Json | undefined, output: Json | undefined): Path[] {
  const found: Path[] = [];
  const path: (string | number)[] = [];
  const visit = (given: Json | undefined, made: Json | undefined) => {
    if (given === undefined) return made !== undefined && found.push([...path]);
    if (given === made || !given || !made) return;
    if (typeof given !== "object" || typeof made !== "object") return;
    for (const key of Array.isArray(made) ? made.keys() : Object.keys(made)) {
      path.push(key);
      visit(memberOf(given, key), memberOf(made, key));
      path.pop();
    }
  };
  visit(stored, output);
  return found;
}

/** The additions that a whole schema has been seen to make every time, by their keys. */
const constants = new WeakMap<object, Map<unknown, Json | undefined>>();

/** As `withoutGenerated`, for a whole value. It keeps the members that a transform derives. */
export function steadyOutput(
  schema: object,
  stored: Json | undefined,
  output: Json | undefined,
  parse: (value: Json | undefined) => Json | undefined,
  began: number,
): Json | undefined {
  const known = constants.get(schema) ?? new Map();
  const added = additions(stored, output);
  const isIn = (value: Json | undefined, path: Path) =>
    equal(valueAt(value, path), valueAt(output, path));
  if (added.every((path) => equal(known.get(path.at(-1)), valueAt(output, path)))) return output;
  const make = () => parse(stored);
  // A known key with another value is most likely derived, and so differs in every document.
  const samples = added.every((path) => known.has(path.at(-1))) ? 1 : SAMPLES;
  const steady = withoutGenerated(stored, output, make, began, samples);
  const varying = added.filter((path) => !isIn(steady, path));
  for (const path of added) if (isIn(steady, path)) known.set(path.at(-1), valueAt(output, path));
  constants.set(schema, known);
  if (varying.length === 0) return output;
  // A default gives way to what is stored, and what a transform derives from the time does not.
  const storing = (paths: Path[]) =>
    patched(stored, paths.map((path) => ["set", path, valueAt(output, path)!]));
  const again = atAnotherTime(() => parse(storing(varying)));
  const derived = varying.filter((path) => !isIn(again, path));
  return derived.length > 0 ? withoutGenerated(storing(derived), output, make, began) : steady;
}
