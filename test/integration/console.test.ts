// The console in a real browser.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { PASSWORD, scratchFolder, startVarve } from '../support/varve.ts';

const MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>';

const varve = useVarve();
const address = () => `http://127.0.0.1:${varve.server.httpPort}`;
let browser;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`
    CREATE TABLE readings (ts timestamptz, sensor text, value float8) WITH (series_key = 'sensor', partitions = 1);
    CREATE TABLE "<b>table</b>" ("<b>column</b>" text);
    CREATE ROLE guest LOGIN PASSWORD 'pässword'`);
  for (const day of ['2024-01-01', '2024-02-01']) {
    const insert = `INSERT INTO readings SELECT $1::timestamptz + n * interval '1 s', CASE n % 2 WHEN 0 THEN 'plain' ELSE $2 END, n
      FROM generate_series(1, 50000) n`;
    await client.query(insert, [day, MARKUP]);
  }
  await client.query('VACUUM readings');
  await client.end();
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

async function newPage(options = {}) {
  const context = await browser.newContext({ locale: 'en-US', ...options });
  context.setDefaultTimeout(60_000);
  onTestFinished(() => context.close());
  return context.newPage();
}

/** The test fails if the page throws, breaks its own content security policy, or calls another address. */
async function open(user = 'postgres', password = PASSWORD, { page = undefined, url = address(), ...options } = {}) {
  page ??= await newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().includes(url) || faults.push(request.url()));
  onTestFinished(() => void expect(faults).toEqual([]));
  // The labels of a chart are only on its canvas.
  await page.addInitScript(() => {
    const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.clearRect = function (...area) {
      window.painted = [];
      clearRect.apply(this, area);
    };
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
      const left = this.textAlign === 'right' ? x - this.measureText(text).width : x;
      window.painted.push({ text, left, color: this.fillStyle });
      fillText.call(this, text, x, y);
    };
  });
  const painted = async (part = 'text') =>
    (await page.evaluate(() => window.painted ?? [])).map((label) => label[part]);
  const replaced = async (selector) => {
    const shown = await page.locator(selector).elementHandle();
    await page.waitForFunction((old) => !old.isConnected, shown);
  };
  const press = (name, role = 'button') => page.getByRole(role, { name, exact: true }).first().click();
  const write = async (sql) => {
    await page.getByLabel('SQL').press('Control+a');
    await page.keyboard.press('Backspace');
    await page.keyboard.insertText(sql);
  };
  const run = async (sql, how = 'Run') => {
    await write(sql);
    await press(how);
    await page.getByRole('status').getByText('·').waitFor();
  };
  await page.goto(url);
  await page.getByLabel('User').fill(user);
  await page.getByLabel('Password').fill(password);
  await press('Log in');
  await page.locator('summary, [role=alert]:visible').first().waitFor({ state: 'attached' });
  return { page, press, write, run, painted, replaced, texts: (selector) => page.locator(selector).allTextContents() };
}

test('a query is shown as a table, a chart and a plan, and markup stays text in each', async () => {
  const { page, press, run, texts } = await open();
  const sql = `SELECT time_bucket('1 hour', ts), sensor, avg(value) FROM readings
    WHERE ts > '2024-01-15' AND sensor <> '<b>none</b>' GROUP BY 1, 2 ORDER BY 1, 2`;
  const expectNoMarkup = async () => expect(await page.locator('main b, main img').count()).toBe(0);
  await run(sql);
  await eventually(async () => (await texts('[role=cell]')).slice(0, 3)).toEqual([
    '2024-02-01 00:00:00+00',
    MARKUP,
    '1800',
  ]);
  expect(await texts('summary')).toContain('<b>table</b>');
  await expectNoMarkup();

  await press('Chart', 'tab');
  expect(await texts('.u-label')).toEqual(['UTC', MARKUP, 'plain']);
  await page.locator('.u-over').hover({ position: { x: 1, y: 50 } });
  await eventually(() => texts('.u-value')).toEqual(['2024-02-01 00:00:00', '1,800', '1,800']);
  await expectNoMarkup();

  await run(sql, 'Explain');
  expect((await texts('.step')).at(-1)).toMatch(/Seq Scan on readings.*<b>none<\/b>.*1 segment read, 1 skipped/);
  await expectNoMarkup();

  await press('Storage', 'tab');
  await eventually(() => page.locator('.shared .segment').count()).toBe(2);
  expect(await page.locator('.segment').first().getAttribute('title')).toContain(
    '2024-01-01 00:00:01 to 2024-01-01 13:53:20',
  );
  await expectNoMarkup();
});

test('100,000 rows can be scrolled to their end, with few of them in the page', async () => {
  const { page, run, texts } = await open();
  await run('SELECT ts, value FROM readings ORDER BY ts');
  expect(await page.getByRole('status').textContent()).toContain('100,000 rows');
  await page.locator('.grid').evaluate((grid) => grid.scrollTo(0, grid.scrollHeight));
  await eventually(async () => (await texts('.line:last-child > div')).join('|')).toBe(
    '100000|2024-02-01 13:53:20+00|50000',
  );
  expect(await page.getByRole('row').count()).toBeLessThan(100);
});

test('a new table is listed, can be drawn with one click, and is followed by Repeat', async () => {
  const { page, run } = await open();
  const insert = (hour) => `INSERT INTO "Recent" VALUES ('2024-01-01 ${hour}:00Z', 7, 1.5)`;
  await run(
    `CREATE TABLE "Recent" ("At" timestamptz, id int4, n numeric(3, 1)) WITH (series_key = 'id'); ${insert(10)}`,
  );
  const listed = page.locator('details', { hasText: 'Recent' });
  await listed.locator('summary').click();
  await listed.getByRole('button', { name: 'Draw' }).click();
  await page.locator('.u-label', { hasText: '7' }).waitFor();
  await page.getByLabel('Repeat').check();
  await (await varve.connect()).query(insert(11));
  await eventually(() => page.getByRole('status').textContent()).toContain('2 rows');
});

test('Repeat keeps the focus, the place, the zoom and the hidden lines, and outlasts a lost network', async () => {
  const { page, press, run, painted, replaced: nextRun } = await open();
  await run(`SELECT timestamptz '2024-01-01' + n * interval '1 s', n, -n AS negated FROM generate_series(1, 500) n`);
  await page.getByLabel('Repeat').check();
  await page.locator('.grid').focus();
  const row = page.locator('.ordinal', { hasText: /^200$/ });
  await eventually(() =>
    page
      .locator('.grid')
      .evaluate((grid) => grid.scrollTo(0, 5200))
      .then(() => row.count()),
  ).toBe(1);
  await nextRun('.grid');
  await row.waitFor();
  expect(await page.locator('.grid:focus').count()).toBe(1);
  await press('Chart', 'tab');
  await page.locator('.u-label', { hasText: 'negated' }).click();
  await eventually(painted).toContain('00:01');
  const { x, y, width } = await page.locator('.u-over').evaluate((area) => area.getBoundingClientRect().toJSON());
  await page.mouse.move(x + width / 2, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.6, y + 20, { steps: 3 });
  await page.mouse.up();
  await eventually(painted).toContain('00:04:30');
  await page.context().setOffline(true);
  await page.getByText('Repeat keeps trying').waitFor();
  expect(await page.locator('.chart').count()).toBe(1);
  await page.context().setOffline(false);
  await nextRun('.chart');
  await eventually(painted).toContain('00:04:30');
  expect(await page.getByText('Repeat keeps trying').count()).toBe(0);
  expect(await page.locator('.u-off .u-label').allTextContents()).toEqual(['negated']);
});

test('the download holds no formula, and every number as it is', async () => {
  const { page, press, run } = await open();
  await run(`SELECT * FROM (VALUES ('=1+1', -1.50), (' @a', -9007199254740993), ('-5', NULL), ('', 0), (NULL, 1), (E'a,"b"\\nç', 2))
    AS t ("+text", n)`);
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download CSV')]);
  expect(fs.readFileSync(await download.path(), 'utf8').split('\r\n')).toEqual([
    `\ufeff"'+text","n"`,
    `"'=1+1",-1.50`,
    `"' @a",-9007199254740993`,
    '"-5",',
    '"",0',
    ',1',
    '"a,""b""\nç",2',
    '',
  ]);
});

test('the editor completes names, and a running query is listed and can be cancelled', async () => {
  const { page, press, write, texts } = await open();
  await write('SELECT * FROM ');
  await page.keyboard.type('readi');
  await press('readings', 'option');
  expect(await page.getByLabel('SQL').textContent()).toBe('SELECT * FROM readings');

  await write('SELECT pg_sleep(600)');
  await page.keyboard.press('Control+Enter');
  await press('Activity', 'tab');
  await eventually(() => texts('td')).toEqual(expect.arrayContaining(['SELECT pg_sleep(600)', 'memory']));
  await press('Query', 'tab');
  await press('Cancel');
  expect(await page.getByRole('alert').textContent()).toContain('57014');
});

test('a user needs the password, sees only what is granted, and stays logged in until logging out', async () => {
  expect(await (await open('guest', 'wrong')).page.getByRole('alert').textContent()).toContain('authentication failed');
  const { page, press, run, texts } = await open('guest', 'pässword');
  expect(await texts('summary')).not.toContain('readings');
  await page.reload();
  await run('TABLE readings');
  expect(await page.getByRole('alert').textContent()).toContain('permission denied');
  await press('Log out');
  await page.getByLabel('Password').waitFor();
});

test('Enter starts a line, and Tab takes the likeliest completion', async () => {
  await (await varve.connect()).query('CREATE TABLE prices ("Unit Price" numeric)');
  const { page, write } = await open();
  const lines = () => page.locator('.cm-line').allTextContents();
  const offered = (label) =>
    page.locator('[role=option][aria-selected=true]', { hasText: new RegExp(`^${label}$`, 'i') }).waitFor();
  await write('');
  for (const [line, option] of [
    ['select ts, sensor', 'sensor'],
    ['from readings as a', '.*'],
  ]) {
    await page.keyboard.type(line);
    await offered(option);
    // The editor takes no key for its list in the first 75 ms.
    await page.waitForTimeout(100);
    await page.keyboard.press('Enter');
  }
  expect(await lines()).toEqual(['select ts, sensor', 'from readings as a', '']);
  const cases = {
    sel: 'SELECT',
    fr: 'FROM',
    time_b: 'time_bucket',
    sens: 'sensor',
    'prices.Un': 'Unit Price',
    Unit: 'Unit Price',
  };
  for (const [typed, label] of Object.entries(cases)) {
    await write('');
    await page.keyboard.type(typed);
    await offered(label);
  }
  await page.waitForTimeout(100);
  await page.keyboard.press('Tab');
  expect(await lines()).toEqual(['"Unit Price"']);
});

test('the history outlasts a tab, and neither it nor a draft is shown to the next user', async () => {
  const first = await open();
  for (const sql of ['SELECT 1', 'SELECT 2', `ALTER ROLE absent PASSWORD 'hush'`]) await first.run(sql);
  const second = await open('postgres', PASSWORD, { page: await first.page.context().newPage() });
  await second.press('History', 'tab');
  expect(await second.texts('.entry')).toEqual(['SELECT 2', 'SELECT 1']);
  await second.press('SELECT 1');
  expect(await second.page.getByLabel('SQL').textContent()).toBe('SELECT 1');

  await second.write('SELECT 3');
  await second.page.evaluate(() => sessionStorage.removeItem('login'));
  const next = await open('guest', 'pässword', { page: second.page });
  expect(await next.texts('.entry')).toEqual([]);
  expect(await next.page.getByLabel('SQL').textContent()).not.toContain('SELECT');
});

test('a run says what it did: every count, a line break, the place of an error, and no old rows', async () => {
  const { page, press, run, texts } = await open();
  await page.getByLabel('Repeat').check();
  await run('CREATE TABLE counts (n int); INSERT INTO counts VALUES (1), (2); DELETE FROM counts WHERE n = 1');
  expect(await texts('.tags li')).toEqual(['CREATE TABLE', 'INSERT 0 2', 'DELETE 1']);
  await page.getByText('This ran once').waitFor();
  await run(`CREATE SEQUENCE tickets`);
  await run(`SELECT nextval('tickets')::text || E'\\nmore'`);
  await page.getByText('This ran once').waitFor();
  await eventually(() => texts('[role=cell]')).toEqual(['1↵more']);
  expect(await page.getByRole('alert').count()).toBe(0);

  await run('SELECT 2', 'Explain');
  await press('Table', 'tab');
  expect(await texts('.stage')).toEqual([expect.stringContaining('A plan has no rows')]);
  await run(`SELECT '😀',\n  absent_column FROM counts`);
  expect([await texts('.cm-error'), await texts('[role=alert]:visible')]).toEqual([
    ['absent_column'],
    [expect.stringContaining('on line 2')],
  ]);
});

test('a run that must wait for another says so, and leaves the text alone', async () => {
  const { page, press, write } = await open();
  await write('SELECT pg_sleep(600)');
  await page.keyboard.press('Control+Enter');
  await press('Show rows');
  await page.getByText('another statement is running').waitFor();
  expect(await page.getByLabel('SQL').textContent()).toBe('SELECT pg_sleep(600)');
  await press('Cancel');
  await page.getByRole('alert').waitFor();
});

test('a chart has readable labels in UTC and in either theme, and says what it leaves out', async () => {
  const { page, press, run, painted, texts } = await open('postgres', PASSWORD, { timezoneId: 'America/New_York' });
  const hours = (value) =>
    `SELECT timestamptz '2024-03-10 00:00Z' + n * interval '1 h', ${value} FROM generate_series(0, 8) n`;
  await press('Chart', 'tab');
  await run(hours('90000000 + n * 1000000'));
  await eventually(painted).toContain('94,000,000');
  expect(Math.min(...(await painted('left')))).toBeGreaterThanOrEqual(0);
  expect((await painted()).filter((text) => text.includes(':'))).toEqual([...'012345678'].map((hour) => `0${hour}:00`));
  await run(`${hours('n * 0.0001')}, generate_series(1, 4) again`);
  await eventually(painted).toContain('0.0004');
  expect(await texts('.caveat')).toEqual([expect.stringContaining('Not drawn: 27 values')]);
  await page.emulateMedia({ colorScheme: 'dark' });
  await eventually(() => painted('color')).toContain('#dde3ea');
});

test('on a phone the tables can be listed, and an idle transaction can be ended by keyboard', async () => {
  const { page, press } = await open('postgres', PASSWORD, { viewport: { width: 390, height: 800 } });
  const idle = await varve.connect();
  await idle.query('CREATE TABLE imported (n int)');
  await press('Tables');
  await page.locator('summary', { hasText: 'imported' }).waitFor();

  const ended = once(
    idle.on('error', () => {}),
    'error',
  );
  await idle.query('BEGIN');
  await press('Activity', 'tab');
  const row = page.getByRole('row').filter({ hasText: 'idle in transaction' });
  const card = page.getByLabel('Running queries').locator('.card');
  await row.getByRole('button').focus();
  await card.evaluate((view) => view.scrollTo(30, 0));
  const before = await row.textContent();
  await eventually(() => row.textContent()).not.toBe(before);
  expect(await card.evaluate((view) => view.scrollLeft)).toBe(30);
  expect((await row.getByRole('button').boundingBox()).x).toBeLessThan(340);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await page.keyboard.press('Enter');
  expect((await ended)[0].code).toBe('57P01');
});

test("an operator sees each table's size, growth and rollups, the costliest statements and the dead letters", async () => {
  const client = await varve.connect();
  await client.query(
    `CREATE TABLE fresh (ts timestamptz, n int); INSERT INTO fresh SELECT now(), generate_series(1, 1500)`,
  );
  await client.query(`CREATE MATERIALIZED VIEW fresh_hourly WITH (timescaledb.continuous) AS
    SELECT time_bucket('1 hour', ts), sum(n) FROM fresh GROUP BY 1`);
  await client.query(`CREATE TABLE "<b>rejects</b>" (time timestamptz, reason text, message bytea);
    INSERT INTO "<b>rejects</b>" VALUES (now(), 'not JSON', '<b>{</b>'), (now() - interval '2 h', 'no time', '{}')`);
  for (const n of [1, 2, 3]) await client.query(`SELECT count(*) AS costly FROM fresh WHERE n > ${n}`);
  const { page, press } = await open();
  const cells = (text) => page.locator('tr:visible', { hasText: text }).first().locator('td').allTextContents();
  const any = expect.stringMatching(/\d/);
  await press('Storage', 'tab');
  await eventually(() => cells('public.fresh')).toEqual([
    'public.fresh',
    '1,500',
    any,
    '1,500',
    any,
    any,
    '',
    'fresh_hourly',
  ]);
  await press('Statements', 'tab');
  await page.getByLabel('Order by').selectOption('Calls');
  await eventually(() => cells('costly')).toEqual([
    'SELECT count(*) AS costly FROM fresh WHERE n > $1',
    any,
    any,
    '3',
    any,
    any,
    '3',
    'postgres',
  ]);
  expect(await cells('varve.segments')).toEqual([]);
  await press('Dead letters', 'tab');
  await eventually(() => cells('rejects')).toEqual(['"<b>rejects</b>"', '2', '1', any]);
  expect(await cells('not JSON')).toEqual([any, '"<b>rejects</b>"', 'not JSON', '<b>{</b>']);
});

test('after a restart of the server the login says why it is asked for', async () => {
  const dataDir = scratchFolder();
  let server = await startVarve({ dataDir });
  onTestFinished(() => server.stop().then(() => fs.rmSync(dataDir, { recursive: true })));
  const { page } = await open('postgres', PASSWORD, { url: `http://127.0.0.1:${server.httpPort}` });
  await server.stop();
  server = await startVarve({ dataDir, args: ['--http-port', `${server.httpPort}`] });
  await page.getByRole('alert').getByText('the server restarted').waitFor();
});

test("another site's page can neither write, read nor frame the console", async () => {
  const other = http.createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end(`<iframe src="${address()}"></iframe>`),
  );
  await once(other.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void other.close());
  const page = await newPage();
  await page.goto(`http://127.0.0.1:${other.address().port}`);
  expect(page.frames()[1].url()).not.toContain(address());
  const outcome = await page.evaluate(
    async ([base, password]) => {
      await fetch(`${base}/write?db=postgres&u=postgres&p=${password}`, {
        method: 'POST',
        mode: 'no-cors',
        body: 'planted n=1',
      });
      const headers = { authorization: `Token postgres:${password}` };
      return fetch(`${base}/console/login`, { method: 'POST', headers }).then(
        () => 'answered',
        () => 'blocked',
      );
    },
    [address(), PASSWORD],
  );
  expect(outcome).toBe('blocked');
  expect(await (await varve.connect()).rows(`SELECT to_regclass('planted')`)).toEqual([[null]]);
});
