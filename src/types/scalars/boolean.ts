/** Reads the words that a setting or an option takes for a boolean. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(t|tr|tru|true|y|ye|yes|on|1)$/i.test(text)) return true;
  if (/^(f|fa|fal|fals|false|n|no|of|off|0)$/i.test(text)) return false;
  return undefined;
}
