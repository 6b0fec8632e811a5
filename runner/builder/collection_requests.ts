// Answers what a host asks of a piece's collection, with the schema that only the pattern has.
import { AuthorizationError, quote, ValidationError } from "../../protocol/errors/errors.ts";
import { type Json, type Path, valueAt } from "../../protocol/json/json.ts";
import type { CollectionRequest } from "../../protocol/pieces/collection_request.ts";
import type { DocumentCell } from "../cells/cell.ts";
import { exportValue } from "../cells/export_value.ts";
import { inFrame, type Origin } from "../cells/frame.ts";
import { runningAction } from "../graph/graph.ts";
import type { CollectionAnswers } from "../pieces/definition.ts";
import { type PageSource, readPage } from "./page.ts";

/** A collection, as its requests need it. */
interface Subject extends PageSource {
  readonly origin: Origin;
  readonly name: string;
  readonly of: "piece" | "space";
  add(value: unknown): string;
  cell(id: string): DocumentCell;
}

export function answersOf(subject: Subject): CollectionAnswers {
  return {
    read: (request) =>
      inFrame({ kind: "computation", origin: subject.origin }, () => read(subject, request)),
    write: (request, value) => write(subject, request, value),
  };
}

function read(subject: Subject, request: CollectionRequest): Json | undefined {
  let value: Json | undefined;
  if (request[0] === "query") value = exportValue(readPage(subject, request[1], request[2]));
  else if (request[0] === "get") {
    value = valueAt(exportValue(subject.cell(request[1]).get()), checkPath(request[2]));
  } else throw malformed();
  // What has not loaded must not show as an absent item, or as no page.
  if (value === undefined && runningAction()?.loading) {
    throw new Error("The items are still loading");
  }
  return value;
}

function write(subject: Subject, request: CollectionRequest, value: unknown): Json | undefined {
  const { serves, speculates } = subject.origin.runtime.storage;
  if (subject.of === "piece" && (serves || speculates)) {
    throw new AuthorizationError(
      `The collection ${
        quote(subject.name)
      } is read-only, since the server runs the patterns: call a handler`,
      { code: "served", space: subject.space },
    );
  }
  switch (request[0]) {
    case "add":
      return subject.add(value);
    case "set":
    case "delete":
    case "push":
    case "increment": {
      const cell = checkPath(request[2]).reduce((at, key) => at.key(key), subject.cell(request[1]));
      return void cell[request[0]](value as number);
    }
    default:
      throw malformed();
  }
}

function checkPath(path: Path): Path {
  if (Array.isArray(path)) return path;
  throw malformed();
}

function malformed(): ValidationError {
  return new ValidationError("The request to a piece's collection is malformed", {
    code: "output",
  });
}
