/**
 * The TimescaleDB policies that a table or a rollup has been given. Varve compresses and refreshes without being asked,
 * so those two are only recorded for the tools that look for them. A retention's period is an option of its own.
 */
import { SqlError } from '../types/errors.ts';
import type { RollupView, Table } from './objects.ts';
import { retentionOf } from './rollups.ts';

export const POLICY_KINDS = ['retention', 'compression', 'refresh'] as const;

export type PolicyKind = (typeof POLICY_KINDS)[number];

export interface Policy {
  /** An interval's text. */
  readonly schedule?: string;
  readonly config?: Readonly<Record<string, string | number | null>>;
  /** A retention that is paused drops nothing. */
  readonly paused?: boolean;
}

export type Policies = Readonly<Partial<Record<PolicyKind, Policy>>>;

/** A job's id tells its kind, and the OID of its relation or, for a user's routine, its own. */
const JOB_KINDS = [...POLICY_KINDS, 'routine'] as const;

type JobKind = (typeof JOB_KINDS)[number];

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isPolicy([kind, policy]: [string, unknown]): boolean {
  if (!POLICY_KINDS.includes(kind as PolicyKind) || !isObject(policy)) return false;
  const { schedule = '', config = {}, paused = false } = policy;
  return typeof schedule === 'string' && isObject(config) && typeof paused === 'boolean';
}

/** Reads the option `policies`, which is JSON so that a dump can carry it. */
export function parsePolicies(text: string | undefined): Policies {
  try {
    const policies: unknown = JSON.parse(text ?? '{}');
    if (isObject(policies) && Object.entries(policies).every(isPolicy)) return policies;
  } catch {
    // The error below says more than the parser's.
  }
  throw new SqlError('22023', `invalid value for option "policies": ${text}`);
}

export function policiesText(policies: Policies): string | undefined {
  const text = JSON.stringify(policies);
  return text === '{}' ? undefined : text;
}

/** A pause must not outlive its retention, or the next one would begin paused. */
export function policiesFor(retention: string | undefined, text: string | undefined): string | undefined {
  return retention === undefined ? policiesText({ ...parsePolicies(text), retention: undefined }) : text;
}

/** A retention is among them however it was set. */
export function policiesOf(relation: Table | RollupView): Policies {
  const policies = parsePolicies(relation.kind === 'table' ? relation.options.policies : relation.rollup.policies);
  return retentionOf(relation) === undefined ? policies : { retention: {}, ...policies };
}

export function jobIdOf(oid: number, kind: JobKind): number {
  return oid * JOB_KINDS.length + JOB_KINDS.indexOf(kind);
}

export function subjectOfJob(id: number): { oid: number; kind: JobKind | undefined } {
  return { oid: Math.floor(id / JOB_KINDS.length), kind: JOB_KINDS[id % JOB_KINDS.length] };
}
