/** The nodes of a cluster, as each describes itself. */

export const ROLES = ['gateway', 'ingest', 'historical', 'coordinator'] as const;

export type Role = (typeof ROLES)[number];

export interface Member {
  /** Stays the same across restarts. */
  readonly id: string;
  /** New with each lease. */
  readonly incarnation: string;
  /** Names its lease, which no other node has meanwhile. */
  readonly slot: number;
  readonly address: string;
  readonly roles: readonly Role[];
  readonly workers: number;
  /** It is in milliseconds since 1970. */
  readonly startedAt: number;
}

export function withRole(members: readonly Member[], role: Role): Member[] {
  return members.filter(({ roles }) => roles.includes(role));
}

/** `members` are oldest first. Another node stands in while none has the role, so that writes go on. */
export function elected(members: readonly Member[]): Member | undefined {
  return withRole(members, 'coordinator')[0] ?? members[0];
}
