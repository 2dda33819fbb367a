/**
 * InfluxDB's annotated CSV: a run of tables, each under annotations and a header of its own. The first cell of every
 * row is kept for the annotation's name. All the tables go into one, by the names of their columns.
 */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { TextColumns } from './grid.ts';
import { ImportError, isSkipped, type Note, type ReadOptions, type Row, type Source } from './source.ts';

const ANNOTATION = /^#(?:group|datatype|default)$/;

export function isAnnotated(sample: readonly Row[]): boolean {
  const header = sample.find(({ cells }) => !ANNOTATION.test(cells[0] ?? ''));
  return header !== undefined && header !== sample[0] && header.cells[0] === undefined;
}

export async function readAnnotated(
  cut: () => AsyncIterable<Row[]>,
  options: ReadOptions,
  note: Note,
): Promise<Source> {
  const names: string[] = [];
  /** The types that the annotations give each column. */
  const stated: Set<string | undefined>[] = [];

  function positionOf(name: string, type: string | undefined): number {
    if (!names.includes(name) && names.push(name) > MAX_COLUMNS)
      throw new ImportError(`it has more than ${MAX_COLUMNS} columns.`);
    const position = names.indexOf(name);
    (stated[position] ??= new Set()).add(type);
    return position;
  }

  async function* rows(): AsyncIterable<Row[]> {
    const annotations = new Map<string, Row['cells']>();
    let positions: number[] | undefined = [];
    for await (const some of cut()) {
      const data: Row[] = [];
      for (const {
        line,
        cells: [label, ...values],
      } of some) {
        if (isSkipped(options, line)) continue;
        if (label !== undefined && ANNOTATION.test(label)) {
          if (positions) annotations.clear();
          annotations.set(label, values);
          positions = undefined;
        } else if (!positions) {
          positions = values.map((name = '', at) => positionOf(name, annotations.get('#datatype')?.[at]));
        } else if (label !== undefined || values.length !== positions.length) {
          throw new ImportError(
            `line ${line} does not fit the header above it. Give --skip-lines ${line} to leave it out.`,
          );
        } else if (values.some((value, at) => value !== names[positions![at]])) {
          const cells: (string | undefined)[] = [];
          positions.forEach((position, at) => (cells[position] = values[at] ?? annotations.get('#default')?.[at]));
          data.push({ line, cells });
        }
      }
      yield data;
    }
  }

  const text = new TextColumns({ decimal: '.', ...options });
  for await (const some of rows()) text.add(some, names.length);
  const columns = text.finish(names, false, note).map((column, at) => {
    if (stated[at].has('string')) return { ...column, type: 'text' };
    return stated[at].has('double') && column.type === 'bigint' ? { ...column, type: 'double precision' } : column;
  });
  return { unit: 'line', named: true, columns, rows };
}
