import { type Access, type Level, permits } from "../../protocol/access/access_list.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { type DocumentName, idOf } from "../../protocol/document/document_name.ts";
import { needsLevel } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { outsidePiece, pieceOfDocument } from "../../protocol/pieces/piece_data.ts";
import type { PieceAction } from "../../protocol/pieces/pieces.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import type { RunGuard } from "../transaction/handler_run.ts";

/**
 * Works out the level that one run needs of its sender, which the server checks at the commit. It
 * also stops the run before any code that the sender's level did not allow when the event came.
 */
export class EventNeeds implements RunGuard {
  /** Whether the run was stopped for the sender's level. */
  isRefused = false;
  readonly #space: DID;
  readonly #isUnrestricted: boolean;
  readonly #pieces = new Set<string>();
  #needs: Level = "READ";
  #level: Level = "READ";
  #piece = "";

  /** `isUnrestricted` says that no access list binds the sender. */
  constructor(space: DID, isUnrestricted: boolean) {
    this.#space = space;
    this.#isUnrestricted = isUnrestricted;
  }

  /** What the run's commit in the event's space tells the server. */
  get fields(): Pick<Commit, "needs" | "pieces"> {
    if (this.#needs === "READ") return { needs: "READ", pieces: [...this.#pieces] };
    return { needs: this.#needs };
  }

  /** Starts one of an event's calls. */
  beginCall({ level }: HeldEvent, piece: string, action: PieceAction): void {
    this.#level = level;
    this.#pieces.add(this.#piece = piece);
    if (!("handler" in action)) this.#require("WRITE");
  }

  enterHandler(space: DID, needs: Level | undefined, levelThere: () => Access | undefined): void {
    if (space === this.#space) return this.#require(needs ?? "WRITE");
    // In another space, the sender's own rights decide about the handler's effects.
    if (!needs || this.#isUnrestricted || permits(levelThere() ?? "none", needs)) return;
    throw needsLevel(space, needs);
  }

  write(space: DID, name: DocumentName, isLinked = false): void {
    if (this.#needs !== "READ" || space !== this.#space) return;
    if (!isLinked && pieceOfDocument(idOf(name)) === this.#piece) return;
    if (this.#level === "READ") throw outsidePiece(space, idOf(name));
    this.#needs = "WRITE";
  }

  /** The need is noted first, so a handler that catches the refusal still can't commit. */
  #require(needs: Level): void {
    if (!permits(this.#needs, needs)) this.#needs = needs;
    if (permits(this.#level, needs)) return;
    this.isRefused = true;
    throw needsLevel(this.#space, needs);
  }
}
