/**
 * Gathers changes into groups, each of which one statement can apply.
 *
 * Invariant: applying the groups in order gives each key its changes in the order of the messages.
 */
import type { FormatContext } from '../../../types/format-context.ts';
import { textFormatter } from '../../../types/forms.ts';
import { shareBatch } from '../../../types/shared.ts';
import type { Value } from '../../../types/value.ts';
import { batchOf, type Batch } from '../../../types/vector.ts';
import type { Change, Row, Target } from './rows.ts';

export interface Group {
  readonly action: Change['action'];
  /** Positions in the target's columns. */
  readonly columns: readonly number[];
  readonly batch: Batch;
  /** For each row, its message's position, and its number among that message's events or 0 if it is the only one. */
  readonly messages: Int32Array;
  readonly events: Int32Array;
}

interface OpenGroup extends Pick<Group, 'action' | 'columns'> {
  readonly rows: Value[][];
  readonly messages: number[];
  readonly events: number[];
}

export class Groups {
  private readonly closed: Group[] = [];
  /** By action and absent columns. */
  private readonly open = new Map<string, OpenGroup>();
  /** By key, the open group that has a change for it. */
  private readonly holders = new Map<string, string>();
  private readonly positions: readonly number[];
  private readonly keyOf: (row: Row) => string;

  constructor(
    private readonly target: Target,
    context: FormatContext,
  ) {
    this.positions = [...target.columns.keys()];
    const parts = target.key.map((at) => [at, textFormatter(target.columns[at].type, context)] as const);
    this.keyOf = (row) => parts.map(([at, print]) => ((row[at] ?? null) === null ? '' : print(row[at]!))).join('\0');
  }

  add({ action, row }: Change, message: number, event: number): void {
    const { columns, key } = this.target;
    // To an insert, an absent column without a default is the same as a NULL.
    const absent = this.positions.filter(
      (at) => row[at] === undefined && (action !== 'insert' || columns[at].hasDefault),
    );
    const name = `${action} ${absent}`;
    if (key.length > 0 && key.every((at) => row[at] !== undefined)) {
      const identity = this.keyOf(row);
      const holder = this.holders.get(identity);
      if (holder && (holder !== name || action === 'upsert')) this.close();
      this.holders.set(identity, name);
    }
    if (!this.open.has(name)) {
      const present = this.positions.filter((at) => !absent.includes(at));
      this.open.set(name, { action, columns: present, rows: [], messages: [], events: [] });
    }
    const group = this.open.get(name)!;
    group.rows.push(group.columns.map((at) => row[at] ?? null));
    group.messages.push(message);
    group.events.push(event);
  }

  finish(): Group[] {
    this.close();
    return this.closed;
  }

  /** Deletes go first, so that they free the values that other unique indexes hold. */
  private close(): void {
    const groups = [...this.open.values()].sort(
      (a, b) => Number(b.action === 'delete') - Number(a.action === 'delete'),
    );
    for (const { action, columns, rows, messages, events } of groups) {
      const types = columns.map((at) => this.target.columns[at].type);
      const batch = shareBatch(batchOf(rows, types));
      this.closed.push({
        action,
        columns,
        batch,
        messages: Int32Array.from(messages),
        events: Int32Array.from(events),
      });
    }
    this.open.clear();
    this.holders.clear();
  }
}
