// What becomes of repeated, odd and conflicting points. One node and a cluster both run these.
import { expect, onTestFinished, test } from 'vitest';
import { failure } from '../support/fixture.ts';
import { postLines } from '../support/line-protocol.ts';

const AT = 1710000000000000000n;
const REPLACING = "WITH (on_duplicate = 'replace')";
const PARTIAL = /^400 partial write: .* dropped=1$/;

/** `servers` gives the nodes to write through. */
export function testPoints(servers) {
  let turn = 0;
  const post = (body, options = {}) => postLines(servers()[turn++ % servers().length], body, options);
  const query = async (sql) => {
    const client = await servers()[0].connect();
    onTestFinished(() => client.end());
    return client.rows(sql);
  };
  const texts = async (sql) => (await query(sql)).map((row) => row.map((value) => value ?? '-').join(' '));

  /** Each way in which two lines can meet: in one request, in the log zone, and in a segment. */
  const WAYS = {
    together: async (lines) => [await post(lines.join('\n'))],
    apart: (lines) => inTurn(lines, () => {}),
    flushed: (lines) => inTurn(lines, () => query('CHECKPOINT')),
  };
  async function inTurn(lines, between) {
    const replies = [];
    for (const line of lines) replies.push(await post(line).finally(between));
    return replies;
  }

  const split = [`,host=a rx=5 ${AT}`, `,host=a tx=7 ${AT}`];
  const lateTag = [`,host=a busy=1 ${AT}`, `,host=a,disk=sda busy=10 ${AT}`, `,disk=sdb,host=a busy=20 ${AT}`];
  const absentTag = [`,host=a,disk=sda busy=10 ${AT}`, `,host=a busy=30 ${AT}`];
  const nanoseconds = [1n, 2n, 0n].map((nanos, at) => `,host=a n=${at + 1} ${AT + nanos}`);
  const keyed = (columns, key = 'host, time', options = REPLACING) =>
    `(time timestamptz, host text, ${columns}, PRIMARY KEY (${key})) ${options}`;
  const CASES = [
    { name: 'a retry counts once', lines: [split[0], split[0]], read: 'rx', rows: ['5'] },
    { name: 'fields sent apart make one row', lines: split, read: 'rx, tx', rows: ['5 7'] },
    { name: 'a repeat sets its fields', lines: [...split, `,host=a rx=6 ${AT}`], read: 'rx, tx', rows: ['6 7'] },
    { name: 'a late tag makes a series', lines: lateTag, read: 'busy, disk', rows: ['1 -', '10 sda', '20 sdb'] },
    { name: 'an absent tag makes a series', lines: absentTag, read: 'busy, disk', rows: ['10 sda', '30 -'] },
    {
      name: 'a table may begin without tags',
      lines: [` v=1 ${AT}`, `,t=a v=2 ${AT}`, ` v=3 ${AT}`],
      read: 'v, t',
      rows: ['2 a', '3 -'],
    },
    {
      name: 'nanoseconds count',
      lines: [...nanoseconds, nanoseconds[0]],
      read: 'n, time_ns',
      rows: ['1 1', '2 2', '3 0'],
    },
    {
      name: 'a tag and a field share a name',
      lines: [`,port=a v=1 ${AT}`, `,port=a port="b" ${AT}`],
      read: 'port, "port::field"',
      rows: ['a b'],
    },
    {
      name: 'unsigned integers are whole',
      lines: [',h=a n=8u', ',h=b n=18446744073709551615u'],
      read: 'n',
      rows: ['8', '18446744073709551615'],
    },
    {
      name: 'a keyed table keeps the fields that a point lacks',
      table: keyed('rx float8, tx float8'),
      lines: split,
      read: 'rx, tx',
      rows: ['5 7'],
    },
    {
      name: 'a default replaces no value',
      table: keyed('rx float8 DEFAULT 0, tx float8 DEFAULT 0'),
      lines: split,
      read: 'rx, tx',
      rows: ['5 7'],
    },
    {
      name: 'a default stands for an absent tag',
      table: keyed("disk text DEFAULT '', busy float8", 'host, disk, time'),
      lines: absentTag,
      read: 'busy',
      rows: ['10', '30'],
    },
    {
      name: 'a key without the time holds the latest values',
      table: keyed('n float8', 'host'),
      lines: nanoseconds,
      read: 'n',
      rows: ['3'],
    },
    {
      name: "a tag outside the key replaces no other series' row",
      table: keyed('busy float8'),
      lines: lateTag.slice(1),
      read: 'busy, disk',
      rows: ['10 sda'],
      refused: 1,
    },
    {
      name: "the lack of such a tag replaces no other series' row",
      table: keyed('disk text, busy float8'),
      lines: absentTag,
      read: 'busy, disk',
      rows: ['10 sda'],
      refused: 1,
    },
    {
      name: 'a point without a column of the key is reported',
      table: keyed('disk text, busy float8', 'host, disk, time'),
      lines: absentTag,
      read: 'busy',
      rows: ['10'],
      refused: 1,
    },
    {
      name: 'another nanosecond replaces no row',
      table: keyed('n float8'),
      lines: [...nanoseconds, nanoseconds[0]],
      read: 'n',
      rows: ['1'],
      refused: 2,
    },
    {
      name: 'a table that refuses duplicates takes a retry, and no new value',
      table: keyed('rx float8', 'host, time', ''),
      lines: [split[0], split[0], `,host=a rx=6 ${AT}`],
      read: 'rx',
      rows: ['5'],
      refused: 1,
    },
    {
      name: 'a table that replaces rows by a generated key takes no point',
      table: `(time timestamptz, host text, rx float8, id text GENERATED ALWAYS AS (lower(host)) STORED PRIMARY KEY) ${REPLACING}`,
      lines: [split[0]],
      read: 'rx',
      rows: [],
      refused: 1,
    },
  ];

  test.each(CASES.map((given, number) => ({ ...given, number })))('$name', async (given) => {
    for (const [way, send] of Object.entries(WAYS)) {
      const name = `${way}_${given.number}`;
      if (given.table) await query(`CREATE TABLE ${name} ${given.table}`);
      const replies = await send(given.lines.map((line) => name + line));
      const dropped = replies.map((reply) =>
        reply === '204' ? 0 : Number(/^400 partial write: .* dropped=(\d+)$/s.exec(reply)?.[1]),
      );
      expect(
        dropped.reduce((sum, count) => sum + count),
        `${way}: ${replies}`,
      ).toBe(given.refused ?? 0);
      expect(await texts(`SELECT ${given.read} FROM ${name} ORDER BY 1`), way).toEqual(given.rows);
    }
  });

  test('a value of another type is reported, and the rest of its batch is stored', async () => {
    expect(await post(`fan,host=a rpm=900i ${AT}`)).toBe('204');
    const lines = ['fan,host=b rpm=910i', 'fan,host=c rpm=920.5', 'fan,host=d rpm=930i', 'air,host=a temp=21'];
    expect(await post(lines.map((line) => `${line} ${AT}`).join('\n'))).toMatch(PARTIAL);
    expect(await texts('SELECT host, (SELECT temp FROM air) FROM fan ORDER BY 1')).toEqual(['a 21', 'b 21', 'd 21']);
    expect(await post('air temp=9007199254740993i')).toMatch(/cannot hold 9007199254740993 exactly/);
  });

  test('a role that does not own a keyed table changes no value with a time that the table cannot hold', async () => {
    await query(`CREATE TABLE lent ${keyed('n float8, m float8')}; CREATE ROLE guest LOGIN PASSWORD 'x'`);
    await query('GRANT INSERT ON lent TO guest');
    const lines = [nanoseconds[0], nanoseconds[1], `,host=a m=4 ${AT + 1n}`].map((line) => `lent${line}`);
    expect(await post(lines.join('\n'), { user: 'guest', password: 'x' })).toMatch(PARTIAL);
    expect(await texts('TABLE lent')).toEqual(['2024-03-09 16:00:00+00 a 1 4']);
  });

  test('names that SQL keeps for itself are taken', async () => {
    expect(await post(`vm,xmin=a,time=b time=22i,time_ns=3i,time::field=4i,ctid=5i ${AT}`)).toBe('204');
    const names = '"xmin::tag", "time::tag", "time::field", "time_ns::field", "time::field::field", "ctid::field"';
    expect(await texts(`SELECT ${names}, time_ns FROM vm`)).toEqual(['a b 22 3 4 5 0']);
    expect(await post('shape kind="x" 1')).toBe('204');
    expect(await post('shape,kind=y kind="z" 1')).toBe('204');
    expect(await texts('SELECT kind, "kind::tag" FROM shape ORDER BY 1')).toEqual(['x -', 'z y']);
    expect(await post('pg_roles,host=a n=4i\nshape_time_time_ns_key n=5i\nline_protocol_dead_letters n=6i')).toBe(
      '204',
    );
    const tables = [
      'public.pg_roles',
      '"shape_time_time_ns_key::measurement"',
      '"line_protocol_dead_letters::measurement"',
    ];
    expect(await texts(`SELECT ${tables.map((table) => `(SELECT n FROM ${table})`)}`)).toEqual(['4 5 6']);
  });

  test('long names are shortened and stay distinct', async () => {
    const [a, b] = ['a', 'b'].map((end) => 'é'.repeat(40) + end);
    for (const value of [1, 2])
      expect(await post(`${a},${a}=t ${a}=${value},${b}=7 ${AT}\n${b} v=1 ${AT}`)).toBe('204');
    const tables = await texts(
      "SELECT oid::regclass FROM pg_class WHERE relname LIKE 'éé%' AND relkind = 'r' ORDER BY oid",
    );
    expect(tables).toHaveLength(2);
    expect(await texts(`SELECT * FROM ${tables[0]}`)).toEqual(['2024-03-09 16:00:00+00 t 2 7 0']);
    expect(await texts(`SELECT col_description('${tables[0]}'::regclass, 4)`)).toEqual([b]);
  });

  test('a new tag rewrites no segment, and the key has no index on the storage', async () => {
    const tags = Array.from({ length: 40 }, (_, at) => `,t${at}=x`).join('');
    expect(await post(`grown,host=a v=1 ${AT}`)).toBe('204');
    await query('VACUUM grown');
    const segments = "SELECT * FROM varve.segments WHERE table_name = 'grown' AND zone = 'shared'";
    const before = await query(segments);
    expect(await post(`grown,host=a${tags} v=2 ${AT + 10n ** 15n}`)).toBe('204');
    expect(await query(segments)).toEqual(before);
    expect([before.length, await texts("SELECT pg_indexes_size('grown')")]).toEqual([1, ['0']]);
    expect(await failure(query('INSERT INTO grown SELECT * FROM grown'))).toBe('23505');
    expect(await failure(query('ALTER TABLE grown DROP t3'))).toBe('2BP01');
  });

  test('a repeat is an update to foreign keys, generated columns and rollups', async () => {
    const columns =
      'time timestamptz, host text PRIMARY KEY, a float8, b float8, sum float8 GENERATED ALWAYS AS (a + b) STORED';
    await query(
      `CREATE TABLE parent (${columns}) ${REPLACING}; CREATE TABLE child (host text REFERENCES parent ON DELETE CASCADE)`,
    );
    expect(await post(`parent,host=a a=1 ${AT}\nsummed v=1 ${AT}`)).toBe('204');
    await query("INSERT INTO child VALUES ('a')");
    await query(`CREATE MATERIALIZED VIEW summed_daily WITH (timescaledb.continuous) AS
      SELECT time_bucket('1 day', time), sum(v) FROM summed GROUP BY 1`);
    await query('VACUUM summed');
    expect(await post(`parent,host=a b=2 ${AT}\nsummed v=5 ${AT}`)).toBe('204');
    expect(await texts('SELECT sum, (TABLE child), (SELECT sum FROM summed_daily) FROM parent')).toEqual(['3 a 5']);
  });

  test('only the lines that need more columns than a table can have are reported', async () => {
    const fields = (from, to) => Array.from({ length: to - from }, (_, at) => `f${from + at}=1`);
    expect(await post(`wide ${fields(0, 1597)} 1`)).toBe('204');
    expect(await post(`wide f1597=1 2\nwide ${fields(1598, 1600)} 3\nwide f0=1 4`)).toMatch(/no room.* dropped=1$/);
    expect(await texts('SELECT time_ns FROM wide ORDER BY 1')).toEqual(['1', '2', '4']);
  });

  test('a point for a day that retention has dropped under a rollup is reported', async () => {
    expect(await post(`aged v=1 ${AT}`)).toBe('204');
    await query(`CREATE MATERIALIZED VIEW aged_daily WITH (timescaledb.continuous) AS
      SELECT time_bucket('1 day', time), sum(v) FROM aged GROUP BY 1`);
    await query("SELECT drop_chunks('aged', older_than => DATE '2025-01-01')");
    expect(await post(`aged v=1 ${AT}\naged v=2`)).toMatch(/^400 partial write: line 1: .*retention.* dropped=1$/);
    expect(await texts('SELECT sum FROM aged_daily ORDER BY 1')).toEqual(['1', '2']);
  });

  test('writers that send the same points at once, with new tags and fields, lose no value', async () => {
    const series = (writer) => Array.from({ length: 300 }, (_, at) => `,host=${(at * (writer % 2 ? 7 : 1)) % 300}`);
    const body = (writer) =>
      [...series(writer), `,late${writer % 3}=x`]
        .flatMap((tags) => ['racing', 'racing_too'].map((name) => `${name}${tags} f${writer}=1i ${AT}`))
        .join('\n');
    const writers = [0, 1, 2, 3, 4, 5];
    const sent = [...writers, ...writers].map((writer) => post(body(writer)));
    await query('CHECKPOINT');
    expect(new Set(await Promise.all(sent))).toEqual(new Set(['204']));
    for (const name of ['racing', 'racing_too'])
      expect(await texts(`SELECT count(*), ${writers.map((writer) => `sum(f${writer})`)} FROM ${name}`)).toEqual([
        '303 301 301 301 301 301 301',
      ]);
  });

  test('repeats are found in segments of many blocks, with long runs and with short ones', async () => {
    for (const hosts of [3, 70_000]) {
      const lines = (field, step) =>
        Array.from({ length: 70_000 / step }, (_, at) => at * step)
          .map((n) => `many${hosts},host=${n % hosts} ${field}=${n}i ${Math.floor(n / hosts)}000`)
          .join('\n');
      expect(await post(lines('a', 1))).toBe('204');
      await query(`ALTER TABLE many${hosts} SET (partitions = 1)`);
      await query(`VACUUM many${hosts}`);
      expect(await post(lines('b', 7))).toBe('204');
      expect(await texts(`SELECT count(*), count(*) FILTER (WHERE a = b) FROM many${hosts}`)).toEqual(['70000 10000']);
    }
  });
}
