/** The login form, and then the frame around the pages. */
import { ActivityPage } from './activity-page.ts';
import { Connection, takeLogoutReason } from './connection.ts';
import { DeadLettersPage } from './dead-letters-page.ts';
import { button, element, fill, logo, Tabs } from './dom.ts';
import { QueryPage } from './query-page.ts';
import { StatementsPage } from './statements-page.ts';
import { StoragePage } from './storage-page.ts';

const REFRESH_MS = 2000;
/** The page waits this many times as long as a refresh took, so that it never loads a busy server much. */
const REST_FACTOR = 10;
const MAX_REST_MS = 30_000;

function logIn(): Promise<Connection> {
  const user = element('input', { value: 'postgres', autocomplete: 'username', required: true });
  const password = element('input', { type: 'password', autocomplete: 'current-password', required: true });
  const database = element('input', { value: 'postgres', required: true });
  const refusal = element('div', { className: 'report error', role: 'alert' }, takeLogoutReason());
  const fields = Object.entries({ User: user, Password: password, Database: database });
  const labels = fields.map(([label, input]) => element('label', '', label, input));
  const hint = element(
    'span',
    'muted',
    'A password that the server made up is in its data folder, in the file named password.',
  );
  const form = element('form', 'login card', logo(), labels, refusal, element('button', 'primary', 'Log in'), hint);
  fill(document.body, form);
  password.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      Connection.logIn(user.value, password.value, database.value).then(resolve, (error: Error) =>
        fill(refusal, error.message),
      );
    };
  });
}

async function showPages(connection: Connection): Promise<never> {
  const pages = {
    Query: new QueryPage(connection),
    Storage: new StoragePage(connection),
    Activity: new ActivityPage(connection),
    Statements: new StatementsPage(connection),
    'Dead letters': new DeadLettersPage(connection),
  };
  const tabs = new Tabs(Object.keys(pages) as (keyof typeof pages)[], (chosen) => {
    for (const page of Object.values(pages)) page.element.hidden = page !== pages[chosen];
    void pages[chosen].refresh();
  });
  const who = element('span', 'muted end', `${connection.user} @ ${connection.database}`);
  const header = element(
    'header',
    'bar',
    logo(),
    tabs.element,
    who,
    button('Log out', () => connection.logOut(), 'small'),
  );
  fill(
    document.body,
    header,
    Object.values(pages).map((page) => page.element),
  );
  tabs.select('Query');
  for (let took = 0; ;) {
    await new Promise((resolve) =>
      setTimeout(resolve, Math.min(Math.max(REFRESH_MS, REST_FACTOR * took), MAX_REST_MS)),
    );
    const started = performance.now();
    if (!document.hidden) await pages[tabs.current].refresh();
    took = performance.now() - started;
  }
}

await showPages(Connection.restore() ?? (await logIn()));
