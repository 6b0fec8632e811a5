/** Runs this Deno to its end, and throws with its complaint if it fails. */
export async function runDeno(args: string[], cwd?: string): Promise<void> {
  const { success, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
}
