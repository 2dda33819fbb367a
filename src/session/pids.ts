/** A process id names a connection's temporary schema, so each node of a cluster takes its own from its slot's range. */
export const PIDS_PER_SLOT = 2 ** 20;

export function slotOf(pid: number): number {
  return Math.floor(pid / PIDS_PER_SLOT);
}
