// A workload from outside the project, such as TPC-H: `schema.sql`, `queries.sql`, and a `TABLE.tsv` of COPY text for each table.
import fs from 'node:fs';
import path from 'node:path';

function statementsIn(file) {
  const text = fs.readFileSync(file, 'utf8').replace(/--.*/g, '');
  return text
    .split(/;\s*$/m)
    .map((sql) => sql.replace(/\s+/g, ' ').trim())
    .filter(Boolean);
}

function tableOf(sql, from) {
  const [, name, body] = /^CREATE TABLE (\w+) ?\((.*)\)$/i.exec(sql);
  const columns = body.split(/,(?![^(]*\))/).map((column) => column.trim().replace(/ NOT NULL/i, ''));
  const lines = () => fs.createReadStream(path.join(from, `${name.toLowerCase()}.tsv`));
  return { name, columns, indexes: [], sortKey: columns[0].split(' ')[0], lines };
}

export function folderWorkload({ from }) {
  if (!from) throw new Error('The suite "folder" needs --from.');
  return {
    name: path.basename(from),
    tables: statementsIn(path.join(from, 'schema.sql')).map((sql) => tableOf(sql, from)),
    // Rows that tie in their order may come either way round.
    queries: statementsIn(path.join(from, 'queries.sql')).map((sql, at) => ({
      name: `q${at + 1}`,
      sql: () => sql,
      unordered: true,
    })),
  };
}
