// What the command asks on behalf of a principal, in no space of its own.
import { viewName } from "../../../protocol/document/document_name.ts";
import type { Json } from "../../../protocol/json/json.ts";
import {
  directoryOf,
  disabling,
  spaceEntries,
  type SpaceEntry,
} from "../../../protocol/access/directory.ts";
import { acceptance } from "../../../protocol/access/invites.ts";
import { closeSpace, openSpace } from "../../../runner/pieces/open_space.ts";
import { type LinkOptions, withStorage } from "../../../worker/open_storage.ts";
import { readSettled } from "../../../runner/pieces/settled.ts";

/** Joins the space of an invite, given its token. */
export async function acceptInvite(link: LinkOptions, invite: string): Promise<SpaceEntry> {
  const { space, question } = acceptance(invite);
  return await withStorage(link, (storage) => storage.ask(space, question)) as SpaceEntry;
}

/** The spaces whose lists name the identity, with its level in each. */
export async function listSpaces(link: LinkOptions): Promise<SpaceEntry[]> {
  const space = directoryOf(link.identity.did);
  const name = viewName("spaces");
  const runtime = await openSpace(space, link);
  const derive = () => {
    const view = runtime.sources.view(space, name);
    runtime.sources.depend(space, name, []);
    return view?.at([]);
  };
  try {
    return spaceEntries(await readSettled(runtime, { space, derive }, link) as Json);
  } finally {
    closeSpace(runtime);
  }
}

/** Keeps a principal out of every space, or lets their lists apply again. Only a service DID may. */
export async function setDisabled(
  link: LinkOptions,
  { principal, disabled }: { principal: string; disabled: boolean },
): Promise<void> {
  const question = disabling(principal, disabled);
  await withStorage(link, (storage) => storage.ask(directoryOf(question.principal), question));
}
