/** Names from files, made into ones that SQL takes without quotes. */

const MAX_NAME_BYTES = 63;

function shortened(name: string, bytes: number): string {
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(bytes)).read);
}

/** `Temp (°C)` is `temp_c`. Empty if the text has no letter or digit. */
export function plainName(text: string): string {
  const words =
    text
      .normalize('NFC')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  return shortened(words.join('_'), MAX_NAME_BYTES);
}

/** Numbers the names that repeat: `a`, `a_2`. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const uses = new Map<string, number>();
  return names.map((name) => {
    let [unique, use] = [name, uses.get(name) ?? 1];
    while (uses.has(name) && taken.has(unique))
      unique = `${shortened(name, MAX_NAME_BYTES - `_${++use}`.length)}_${use}`;
    uses.set(name, use);
    taken.add(unique);
    return unique;
  });
}
