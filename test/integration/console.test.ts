// The console in a real browser.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchBrowser } from '../support/browser.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { PASSWORD } from '../support/varve.ts';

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

async function newPage() {
  const page = await browser.newPage({ locale: 'en-US' });
  page.setDefaultTimeout(60_000);
  onTestFinished(() => page.close());
  return page;
}

/** The test fails if the page throws, breaks its own content security policy, or calls another address. */
async function open(user = 'postgres', password = PASSWORD) {
  const page = await newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().includes(address()) || faults.push(request.url()));
  onTestFinished(() => void expect(faults).toEqual([]));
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
  await page.goto(address());
  await page.getByLabel('User').fill(user);
  await page.getByLabel('Password').fill(password);
  await press('Log in');
  await page.locator('summary, [role=alert]:visible').first().waitFor();
  return { page, press, write, run, texts: (selector) => page.locator(selector).allTextContents() };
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

test('Repeat keeps the place in a table, and the lines that are switched off', async () => {
  const { page, press, run } = await open();
  await run(`SELECT now() + n * interval '1 s', n, -n AS negated FROM generate_series(1, 500) n`);
  await page.getByLabel('Repeat').check();
  const nextRun = async (selector) => {
    const shown = await page.locator(selector).elementHandle();
    await page.waitForFunction((old) => !old.isConnected, shown);
  };
  const row = page.locator('.ordinal', { hasText: /^200$/ });
  await eventually(() =>
    page
      .locator('.grid')
      .evaluate((grid) => grid.scrollTo(0, 5200))
      .then(() => row.count()),
  ).toBe(1);
  await nextRun('.grid');
  await row.waitFor();
  await press('Chart', 'tab');
  await page.locator('.u-label', { hasText: 'negated' }).click();
  await nextRun('.chart');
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
