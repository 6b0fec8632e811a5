// Files stay on the page's side: only their names and hashes go through the worker.
import type { Link, Output, RuntimeClient } from "@postern/runtime";
import type { Room } from "./room.tsx";

interface Pane {
  client: RuntimeClient;
  /** The room that is being shown. */
  room: Output<Link | undefined>;
  failed(error: Error): void;
}

export function handleAttachments(content: HTMLElement, { client, room, failed }: Pane): void {
  const currentRoom = async () => client.piece<typeof Room>((await room.get())!);

  async function upload(input: HTMLInputElement): Promise<void> {
    const [file] = input.files!;
    input.value = "";
    const { space, handlers } = await currentRoom();
    const { hash } = await client.putBlob(space, file);
    await handlers.attach({ name: file.name, hash });
  }

  async function download(button: HTMLElement): Promise<void> {
    const response = await client.getBlob((await currentRoom()).space, button.dataset.blob!);
    if (!response) throw new Error("The file has been deleted.");
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: button.textContent }).click();
    URL.revokeObjectURL(href);
  }

  content.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.files?.length) upload(target).catch(failed);
  });
  content.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLElement && target.dataset.blob) download(target).catch(failed);
  });
}
