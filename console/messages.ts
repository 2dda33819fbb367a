/** Reads the answer to a run, which is a series of PostgreSQL's backend messages. */

export type Kind = 'number' | 'time' | 'json' | 'text';
export type Cell = string | null;

export interface Column {
  readonly name: string;
  readonly kind: Kind;
}

export interface Result {
  readonly columns: readonly Column[];
  /** Undecoded, so that a large result costs little until it is looked at. See `cellsOf`. */
  readonly rows: Uint8Array[];
}

export interface Report {
  readonly severity: string;
  readonly message: string;
  readonly code?: string;
  readonly detail?: string;
  readonly hint?: string;
  /** In characters, from 1. */
  readonly position?: number;
}

export interface Answer {
  readonly results: Result[];
  readonly tags: string[];
  readonly notices: Report[];
  error?: Report;
}

/** By the OID of the type. */
const KINDS: Readonly<Record<number, Kind>> = {
  20: 'number',
  21: 'number',
  23: 'number',
  700: 'number',
  701: 'number',
  1700: 'number',
  1082: 'time',
  1114: 'time',
  1184: 'time',
  114: 'json',
  3802: 'json',
};

const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function cellsOf(row: Uint8Array): Cell[] {
  const view = viewOf(row);
  const cells: Cell[] = [];
  for (let at = 2; at < row.length;) {
    const length = view.getInt32(at);
    at += 4;
    cells.push(length < 0 ? null : utf8.decode(row.subarray(at, (at += length))));
  }
  return cells;
}

export function recordsOf<Name extends string>({ columns, rows }: Result): Record<Name, Cell>[] {
  const entries = (row: Uint8Array): [string, Cell][] => cellsOf(row).map((cell, at) => [columns[at].name, cell]);
  return rows.map((row) => Object.fromEntries(entries(row)) as Record<Name, Cell>);
}

function columnsOf(body: Uint8Array): Column[] {
  const [typeOffset, fieldBytes] = [7, 19];
  const columns: Column[] = [];
  for (let at = 2; at < body.length;) {
    const end = body.indexOf(0, at);
    const kind = KINDS[viewOf(body).getUint32(end + typeOffset)] ?? 'text';
    columns.push({ name: utf8.decode(body.subarray(at, end)), kind });
    at = end + fieldBytes;
  }
  return columns;
}

function reportOf(body: Uint8Array): Report {
  const fields = utf8.decode(body).split('\0');
  const { S, M, C, D, H, P } = Object.fromEntries(fields.map((field) => [field[0], field.slice(1)]));
  return { severity: S, message: M, code: C, detail: D, hint: H, position: P ? Number(P) : undefined };
}

export function readAnswer(bytes: Uint8Array): Answer {
  const answer: Answer = { results: [], tags: [], notices: [] };
  const view = viewOf(bytes);
  for (let at = 0; at < bytes.length;) {
    const type = String.fromCharCode(bytes[at]);
    const body = bytes.subarray(at + 5, (at += 1 + view.getInt32(at + 1)));
    if (type === 'D') answer.results.at(-1)!.rows.push(body);
    else if (type === 'T') answer.results.push({ columns: columnsOf(body), rows: [] });
    else if (type === 'C') answer.tags.push(utf8.decode(body.subarray(0, -1)));
    else if (type === 'N') answer.notices.push(reportOf(body));
    else answer.error = reportOf(body);
  }
  return answer;
}
