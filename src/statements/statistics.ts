/**
 * What each statement has cost on this node since it started, for `pg_stat_statements`.
 *
 * Normalising a text costs as much as parsing it, so it is done once for each shape. A prepared or cached statement
 * finds its normal text by identity, and any other by a quick guess at where its literals are.
 */
import { createHash } from 'node:crypto';
import { normalizeSync } from 'libpg-query';
import type { StatementEntry, StatisticsServices } from '../functions/context.ts';
import { withoutConstants, type ParsedStatement } from '../planner/parse.ts';
import { currentTime } from '../runtime/clock.ts';

const MAX_ENTRIES = 5000;
/** The share of the entries, those called least, that make room when there are too many. */
const EVICTED_SHARE = 0.05;
const MAX_TEXT_CHARACTERS = 8192;
/** Longer statements are mostly lists of values, and are told apart by their start. */
const LONG_TEXT_START = 200;

/** In these a secret need not be quoted. */
export const MAY_HOLD_SECRETS = /Role|Subscription|Set/;
const QUERIES = /^(?:Select|Insert|Update|Delete|Merge)Stmt$/;
/** Comments, quoted names and the positions in ORDER BY are matched first, so that they stay. */
const LITERAL = /(--.*|\/\*[^]*?\*\/|"[^"]*"|\bby [\d, ]+)|(?:'[^']*')+|(?<![\w$])\d[\d.]*/gi;

type NormalText = StatementEntry['query'];

/** What one execution did. A portal that is read in parts has several, of which only the first is a call. */
export interface Progress {
  readonly rows: number;
  readonly isContinued: boolean;
}

function identified(text: string): NormalText {
  return { id: createHash('sha256').update(text).digest().readBigInt64BE(), text };
}

/** Unlike in PostgreSQL, commands lose their constants too, since one may be a password. */
function normalize({ node, text }: ParsedStatement): string {
  const [type] = Object.keys(node);
  // A list of plain values arrives here as one row without spaces, and should look like a list that was parsed.
  if (QUERIES.test(type) && text.length <= MAX_TEXT_CHARACTERS)
    return normalizeSync(text)
      .trim()
      .replace(/(?<=\$\d+),(?=\$\d)/g, ', ');
  const bare = withoutConstants(text);
  if (MAY_HOLD_SECRETS.test(type)) return `${/^\w*(?: \w+)?/.exec(bare)![0]} ...`;
  return text.length > MAX_TEXT_CHARACTERS
    ? `${bare
        .replace(/ \.\.\.$/, '')
        .slice(0, LONG_TEXT_START)
        .toWellFormed()} ...`
    : bare;
}

export class StatementStatistics implements StatisticsServices {
  evictions = 0;
  since = currentTime();
  /** Each text has an entry for every role and database that ran it. */
  private readonly byText = new Map<string, StatementEntry[]>();
  private size = 0;
  private readonly ofStatement = new WeakMap<ParsedStatement, NormalText>();
  private readonly ofShape = new Map<string, NormalText>();

  get entries(): StatementEntry[] {
    return [...this.byText.values()].flat();
  }

  /** Work that is not SQL gives its description as `statement`. */
  add(
    role: number,
    database: number,
    statement: ParsedStatement | string,
    milliseconds: number,
    progress: Progress,
  ): void {
    const entry = this.entryOf(role, database, this.normalText(statement));
    entry.rows += progress.rows;
    entry.total += milliseconds;
    entry.sumOfSquares += milliseconds ** 2;
    entry.max = Math.max(entry.max, milliseconds);
    if (progress.isContinued && entry.calls > 0) return;
    entry.calls++;
    entry.min = Math.min(entry.min, milliseconds);
  }

  reset(role: number, database: number, id: bigint): void {
    this.drop(
      (entry) =>
        (!role || entry.role === role) && (!database || entry.database === database) && (!id || entry.query.id === id),
    );
    if (!role && !database && !id) [this.evictions, this.since] = [0, currentTime()];
  }

  private normalText(statement: ParsedStatement | string): NormalText {
    if (typeof statement === 'string') return this.forShape(statement, () => statement);
    let normal = this.ofStatement.get(statement);
    if (normal) return normal;
    const { text } = statement;
    const start = text.length > MAX_TEXT_CHARACTERS ? text.slice(0, LONG_TEXT_START) : text;
    normal = this.forShape(start.replace(LITERAL, '$1\0'), () => normalize(statement));
    this.ofStatement.set(statement, normal);
    return normal;
  }

  private forShape(shape: string, text: () => string): NormalText {
    let normal = this.ofShape.get(shape);
    if (normal) return normal;
    if (this.ofShape.size >= MAX_ENTRIES) this.ofShape.clear();
    // A slice would keep alive the whole text that it was cut from.
    this.ofShape.set(structuredClone(shape), (normal = identified(structuredClone(text()))));
    return normal;
  }

  private entryOf(role: number, database: number, query: NormalText): StatementEntry {
    const known = this.byText.get(query.text)?.find((entry) => entry.role === role && entry.database === database);
    if (known) return known;
    if (this.size >= MAX_ENTRIES) this.evict();
    const entry = { role, database, query, calls: 0, rows: 0, total: 0, min: Infinity, max: 0, sumOfSquares: 0 };
    this.byText.set(query.text, [...(this.byText.get(query.text) ?? []), entry]);
    this.size++;
    return entry;
  }

  private evict(): void {
    const rarest = this.entries.sort((a, b) => a.calls - b.calls || a.total - b.total);
    const evicted = new Set(rarest.slice(0, EVICTED_SHARE * MAX_ENTRIES));
    this.drop((entry) => evicted.has(entry));
    this.evictions++;
  }

  private drop(matches: (entry: StatementEntry) => boolean): void {
    for (const [text, entries] of this.byText) {
      const kept = entries.filter((entry) => !matches(entry));
      this.size -= entries.length - kept.length;
      if (kept.length > 0) this.byText.set(text, kept);
      else this.byText.delete(text);
    }
  }
}
