/** DECLARE, FETCH, MOVE and CLOSE. */
import type { DeclareCursorStmt, FetchDirection, FetchStmt } from '@pgsql/types';
import type { ParsedStatement } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import type { Cursor } from '../cursor.ts';
import type { Execution } from '../execution.ts';
import { Prepared } from '../../statements/prepared.ts';
import type { Session } from '../session.ts';
import type { Outcome } from '../../statements/outcome.ts';
import { onlyInBlocks } from '../../statements/blocks.ts';
import { collectRows, countRows, type RowSource } from '../../statements/rows.ts';
import { isQuery } from '../../statements/kinds.ts';

/** The bits of `DeclareCursorStmt.options`. */
const OPTION = { binary: 0x1, scroll: 0x2, noScroll: 0x4, insensitive: 0x8, asensitive: 0x10, hold: 0x20 };
/** PostgreSQL lets simple cursors go back without SCROLL. Here that holds for any cursor that has read this little. */
const UNASKED_SCROLL_BYTES = 4 * 2 ** 20;
/** The parser's count for ALL. */
const ALL = 0x7fffffff;

export function scrollBytesFor(scroll: boolean | undefined): number {
  return scroll === undefined ? UNASKED_SCROLL_BYTES : scroll ? Infinity : 0;
}

export function declareCursor(node: DeclareCursorStmt, statement: ParsedStatement, declaring: Execution): string {
  const { owner } = declaring;
  const has = (option: keyof typeof OPTION): boolean => ((node.options ?? 0) & OPTION[option]) !== 0;
  if (has('scroll') && has('noScroll')) throw new SqlError('42P11', 'cannot specify both SCROLL and NO SCROLL');
  if (has('insensitive') && has('asensitive'))
    throw new SqlError('42P11', 'cannot specify both ASENSITIVE and INSENSITIVE');
  if (!isQuery(node.query!)) throw new SqlError('42601', 'SELECT ... INTO is not allowed here');
  if (!has('hold') && !declaring.inTransactionBlock) throw onlyInBlocks('DECLARE CURSOR');

  const execution = declaring.nested({ isDetached: true, variables: declaring.bindContext.variables });
  execution.parameters = declaring.parameters;
  const prepared = new Prepared(
    declaring.source,
    { ...statement, node: node.query! },
    execution,
    declaring.parameterTypes,
  );
  if (prepared.bound(execution).writes) {
    const hint = 'Nor may it lock rows with FOR UPDATE or FOR SHARE.';
    throw new SqlError('0A000', 'DECLARE CURSOR must not contain data-modifying statements in WITH', { hint });
  }
  const scrollBytes = scrollBytesFor(has('noScroll') ? false : has('scroll') || undefined);
  const portal = owner.portals.open(node.portalname!, prepared, execution, { holdable: has('hold'), scrollBytes });
  portal.binary = portal.columns!.map(() => has('binary'));
  return 'DECLARE CURSOR';
}

function travel(cursor: Cursor, direction: FetchDirection, count: number): RowSource {
  if (direction === 'FETCH_ABSOLUTE') return cursor.absolute(count);
  if (direction === 'FETCH_RELATIVE' || count === 0) return cursor.relative(count);
  const rows = count >= ALL ? Infinity : Math.abs(count);
  return (direction === 'FETCH_FORWARD') === count > 0 ? cursor.forward(rows) : cursor.backward(rows);
}

export function fetchRows(node: FetchStmt, execution: Execution): Promise<Outcome> {
  return execution.owner.portals.get(node.portalname!, 'cursor').use(async (cursor) => {
    const passed = travel(cursor, node.direction ?? 'FETCH_FORWARD', Number(node.howMany ?? 0));
    if (node.ismove) return { tag: `MOVE ${await countRows(passed)}` };
    const rows = await collectRows(passed, execution.memory);
    return { tag: `FETCH ${await countRows(rows)}`, rows };
  });
}

export function closeCursor(name: string | undefined, { portals }: Session): string {
  if (name === undefined) {
    portals.closeSince(0);
    return 'CLOSE CURSOR ALL';
  }
  portals.get(name, 'cursor');
  portals.close(name);
  return 'CLOSE CURSOR';
}
