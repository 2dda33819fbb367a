/** Names from files, made into ones that SQL takes without quotes. */
import { clipText, MAX_NAME_BYTES, truncateName } from '../../types/scalars/bytes.ts';

/** `Temp (°C)` is `temp_c`. Empty if the text has no letter or digit. */
export function plainName(text: string): string {
  const words =
    text
      .normalize('NFC')
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}_]+/gu) ?? [];
  return truncateName(words.join('_'));
}

/** Numbers the names that repeat: `a`, `a_2`. */
export function distinctNames(names: readonly string[]): string[] {
  const taken = new Set(names);
  const uses = new Map<string, number>();
  return names.map((name) => {
    let [unique, use] = [name, uses.get(name) ?? 1];
    while (uses.has(name) && taken.has(unique))
      unique = `${clipText(name, MAX_NAME_BYTES - `_${++use}`.length)}_${use}`;
    uses.set(name, use);
    taken.add(unique);
    return unique;
  });
}
