/** The statements that a user has run. The browser keeps them, apart for each user and database. */
import { button, element, emptyNote, fill } from './dom.ts';

const MAX_ENTRIES = 100;
const MAX_CHARACTERS = 10_000;
const MAY_HOLD_SECRETS = /\b(?:password|subscription)\b|_password\b/i;

export class History {
  readonly element = element('div', 'history');
  private readonly key: string;

  constructor(
    owner: string,
    private readonly onChoose: (sql: string) => void,
  ) {
    this.key = `history ${owner}`;
    addEventListener('storage', ({ key }) => key === this.key && this.draw());
    this.draw();
  }

  add(sql: string): void {
    if (!sql.trim() || sql.length > MAX_CHARACTERS || MAY_HOLD_SECRETS.test(sql)) return;
    this.store([sql, ...this.entries.filter((entry) => entry !== sql)].slice(0, MAX_ENTRIES));
  }

  private get entries(): string[] {
    return JSON.parse(localStorage.getItem(this.key) ?? '[]') as string[];
  }

  private store(entries: readonly string[]): void {
    try {
      localStorage.setItem(this.key, JSON.stringify(entries));
    } catch {
      // A browser whose storage is full can still run statements.
    }
    this.draw();
  }

  private draw(): void {
    const entries = this.entries.map((sql) =>
      Object.assign(
        button(sql, () => this.onChoose(sql), 'entry'),
        { title: sql },
      ),
    );
    if (entries.length === 0) fill(this.element, emptyNote('The statements that you run are listed here.'));
    else
      fill(
        this.element,
        entries,
        button('Clear history', () => this.store([]), 'small'),
      );
  }
}
