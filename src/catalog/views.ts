import { parseBoolean } from '../types/scalars/boolean.ts';
import type { View } from './objects.ts';

export const VIEW_OPTIONS = ['security_barrier', 'security_invoker'] as const;

/** Returns undefined for an option that was not given. */
export function viewOption({ options }: View, name: (typeof VIEW_OPTIONS)[number]): boolean | undefined {
  return options?.[name] === undefined ? undefined : parseBoolean(options[name]);
}
