import {
  type AccessList,
  type Entry,
  isLevel,
  isOwnerEntry,
  type Level,
  permits,
} from "../../../protocol/access/access_list.ts";
import { type Grantee, groupIn, isNamed, parentKey } from "../../../protocol/access/grantees.ts";
import type { Commit } from "../../../protocol/document/commit.ts";
import {
  type DID,
  intendedDID,
  isWellFormedDID,
  parseDID,
} from "../../../protocol/identity/did.ts";
import { equal } from "../../../protocol/json/diff.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Operation, Patch } from "../../../protocol/json/patch.ts";
import type { AccessCause } from "../../../protocol/access/history.ts";
import type { Context } from "../rounds/context.ts";
import { entriesOf } from "../cache/list_state.ts";
import type { Space } from "../cache/space.ts";
import type { Settings } from "../../endpoint/settings.ts";
import type { AccessEntry } from "../store/store.ts";
import type { EntryChange } from "./grant_schedule.ts";
import type { Ending, StoredInvite, Terms } from "./terms.ts";
import { endOfOwner } from "./owner_end.ts";
import { checkGifts, mayGive } from "./owner_rules.ts";
import { accessIn } from "./levels.ts";
import { checkGrantee, checkRevoke, hasOtherWaysIn } from "./tree_rules.ts";

export type Change = readonly [Grantee, ...EntryChange];

/** A change to a space's list and to what goes with it. */
export interface AccessIntent {
  readonly access?: readonly Change[];
  readonly invites?: Commit["invites"];
  /** More to do to the terms. */
  readonly also?: Patch;
  readonly cause: AccessCause;
  readonly by?: DID;
  /** The service DID that made the request for someone. */
  readonly via?: DID;
}

const DEFAULT_LIFETIME = 7 * 86_400_000;
/** Invites that have expired are swept out once in this many. */
const SWEEP_EVERY = 32;

/** Works out one intent's patches. It looks only at the entries concerned, unless an owner is lowered. */
export class AccessEdit {
  readonly listPatch: Operation[] = [];
  readonly termsPatch: Operation[] = [];
  readonly log: AccessEntry[] = [];
  /** The earliest end that it sets. */
  due = Infinity;
  readonly #settings: Settings;
  readonly #now: number;
  readonly #space: Space;
  readonly #list: AccessList;
  readonly #terms: Terms;
  readonly #intent: AccessIntent;
  /** What it leaves of each entry that it names. */
  readonly #after = new Map<
    Grantee,
    { entry: Entry | undefined; isCleared: boolean; ending: Ending | undefined }
  >();

  /** Throws if the intent can't be carried out. */
  constructor(
    { settings, clock }: Context,
    state: { space: Space; terms: Terms },
    intent: AccessIntent,
  ) {
    this.#settings = settings;
    this.#now = Math.floor(clock.now());
    this.#space = state.space;
    this.#terms = state.terms;
    this.#intent = intent;
    this.#list = entriesOf(state.space.list);
    if (intent.cause === "change" && mayGive(intent)) {
      const giversEnd = intent.by && endOfOwner(settings, state.space, intent.by);
      checkGifts(intent, { space: state.space.did, giversEnd });
    }
    if (intent.access?.length) {
      if (typeof state.space.list !== "object") this.#startOver();
      this.#changeEntries(intent.access.flatMap((change) => this.#meantBy(change)));
    }
    if (intent.invites?.length) this.#changeInvites(intent.invites);
    this.termsPatch.push(...intent.also ?? []);
  }

  /** A list that is missing, malformed or deleted is replaced by one that holds just these changes. */
  #startOver(): void {
    const { did: space, parent, tree } = this.#space;
    if (!parent) return void this.listPatch.push(["set", [], {}]);
    if (!tree?.has(parent)) {
      const message = `Recover this space's parent first: ${parent}`;
      throw new ValidationError(message, { code: "parent", space });
    }
    const [grantee, { cause, by, via }] = [parentKey(parent), this.#intent];
    this.listPatch.push(["set", [], { [grantee]: "OWNER" }]);
    this.log.push({ space, grantee, level: "OWNER", cause, by, via, at: this.#now });
  }

  /** A revoke of a malformed DID removes an entry that is stored so, and the login that it spells. */
  #meantBy(change: Change): Change[] {
    const [grantee, ...rest] = change;
    if (rest[0] || !isNamed(grantee) || isWellFormedDID(grantee)) return [change];
    if (this.#intent.cause !== "change") return [change];
    if (!Object.hasOwn(this.#list, grantee)) return [[parseDID(grantee, "principal"), ...rest]];
    const login = intendedDID(grantee);
    return login ? [change, [login, ...rest]] : [change];
  }

  #changeEntries(access: readonly Change[]): void {
    const [list, { endings = {}, made }, { cause, by }] = [this.#list, this.#terms, this.#intent];
    const isOpen = access.some(([grantee, level]) => level && groupIn(grantee)) ||
      !!(access.findLast(([grantee]) => grantee === "*") ?? ["*", isLevel(list["*"])])[1];
    for (const [grantee, level, at, afterwards] of access) {
      const isCleared = !level && !!afterwards?.rejoins;
      if (cause === "change" && !isCleared) this.#checkChange(grantee, level, at);
      const entry = level ?? (!isCleared && this.#needsMark(grantee, isOpen) ? "NONE" : undefined);
      const ending = level && at !== undefined ? { at, ...afterwards } : undefined;
      this.#after.set(grantee, { entry, isCleared, ending });
    }
    let ownerTouched = typeof this.#space.list !== "object";
    for (const [grantee, { entry, isCleared, ending }] of this.#after) {
      this.listPatch.push(entry ? ["set", [grantee], entry] : ["delete", [grantee]]);
      const level = isLevel(entry) ? entry : null;
      const own = list[grantee];
      const was = isLevel(own) ? own : isNamed(grantee) ? accessIn(this.#space, grantee) : "none";
      ownerTouched ||= was === "OWNER";
      if (ending) this.termsPatch.push(["set", ["endings", grantee], ending]);
      else if (endings[grantee]) this.termsPatch.push(["delete", ["endings", grantee]]);
      this.due = Math.min(this.due, ending?.at ?? Infinity);
      const isShortened = cause === "change" && ending !== undefined;
      const isLowered = !level || isShortened || !permits(level, was);
      if (made && isNamed(grantee) && isLowered && cause !== "invite") {
        this.termsPatch.push(["set", ["lowered", grantee], made]);
      }
      if (entry === own && equal(ending, endings[grantee])) continue;
      this.log.push({
        space: this.#space.did,
        grantee,
        level,
        entry,
        was: own,
        cause: isCleared && cause === "change" ? "clear" : cause,
        by,
        via: this.#intent.via,
        at: this.#now,
        until: ending?.at,
      });
    }
    if (ownerTouched) this.#checkOwners();
  }

  #checkChange(grantee: Grantee, level: Level | null, until: number | undefined): void {
    const { by } = this.#intent;
    if (until !== undefined) this.#checkFuture(until, "until");
    if (level) checkGrantee(this.#space, grantee);
    // The end of a grant leaves a mark, as a revoke does.
    const removes = !level || until !== undefined;
    if (!removes || !isNamed(grantee) || this.#settings.serviceDids.has(by!)) return;
    checkRevoke(this.#space, { by: by!, revoked: grantee });
  }

  /** A revoke always revokes, so it leaves a mark wherever something else could still admit the principal. */
  #needsMark(grantee: Grantee, isOpen: boolean): boolean {
    return isWellFormedDID(grantee) &&
      (isOpen || this.#list[grantee] === "NONE" || hasOtherWaysIn(this.#space, grantee));
  }

  #checkOwners(): void {
    const list: Record<string, Entry | undefined> = { ...this.#list };
    const endings: Record<string, Ending | undefined> = { ...this.#terms.endings };
    for (const [grantee, { entry, ending }] of this.#after) {
      [list[grantee], endings[grantee]] = [entry, ending];
    }
    const lasts = (key: string) => isOwnerEntry(key, list[key]) && !endings[key];
    if (!this.#space.parent && !Object.keys(list).some(lasts)) {
      const message = "A space must keep at least one named OWNER, whose access does not expire";
      throw new ValidationError(message, { code: "lastOwner", space: this.#space.did });
    }
    for (const [id, { by }] of Object.entries(this.#terms.invites ?? {})) {
      const hasLostIt = list[by] === "NONE" || (list[by] !== "OWNER" &&
        (this.#list[by] === "OWNER" || typeof this.#space.list !== "object"));
      if (hasLostIt && !this.#settings.serviceDids.has(by)) {
        this.termsPatch.push(["delete", ["invites", id]]);
      }
    }
  }

  #changeInvites(changes: NonNullable<Commit["invites"]>): void {
    let { made = 0 } = this.#terms;
    if (changes.length > 1) {
      throw new ValidationError("A commit may change only one invite", { code: "commit" });
    }
    const [[id, terms]] = changes;
    const { invites = {} } = this.#terms;
    if (!terms) {
      return void (Object.hasOwn(invites, id) && this.termsPatch.push(["delete", ["invites", id]]));
    }
    const { level, uses, expires = this.#now + DEFAULT_LIFETIME, accessUntil } = terms;
    this.#checkFuture(expires, "expires");
    if (accessUntil !== undefined) this.#checkFuture(accessUntil, "accessUntil");
    if (made % SWEEP_EVERY === 0) this.#sweep();
    const invite: StoredInvite = {
      level,
      uses,
      expires: Math.min(expires, accessUntil ?? Infinity),
      ...accessUntil !== undefined && { accessUntil },
      by: this.#intent.by!,
      at: this.#now,
      number: made++,
      used: 0,
      accepted: {},
    };
    this.termsPatch.push(["set", ["invites", id], invite], ["set", ["made"], made]);
  }

  #sweep(): void {
    let oldest = Infinity;
    for (const [id, { expires, number }] of Object.entries(this.#terms.invites ?? {})) {
      if (expires <= this.#now) this.termsPatch.push(["delete", ["invites", id]]);
      else oldest = Math.min(oldest, number);
    }
    for (const [principal, made] of Object.entries(this.#terms.lowered ?? {})) {
      if (made <= oldest) this.termsPatch.push(["delete", ["lowered", principal]]);
    }
  }

  #checkFuture(time: number, name: string): void {
    if (time > this.#now) return;
    const message = `${name} must be later than now: it is ${new Date(time).toISOString()}`;
    throw new ValidationError(message, { code: "time", space: this.#space.did });
  }
}
