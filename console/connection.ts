/** The page's calls to the server. The login lasts as long as the browser's tab. */
import { readAnswer, type Answer, type Result } from './messages.ts';

const STORAGE_KEY = 'login';
const REASON_KEY = 'reason';
const LAPSED = 'Your login has ended: the server restarted, 12 hours passed, or your password changed. Log in again.';

/** The page's own queries carry this comment, so that the lists of statements can leave them out. */
export const OWN_MARK = '/* console */';

interface RunOptions {
  /** Is given the way to cancel. */
  readonly onStart?: (cancel: () => Promise<unknown>) => void;
  readonly signal?: AbortSignal;
}

/** `read` refuses to write. `explain` measures one statement, and undoes what it changed. */
export type Mode = 'write' | 'read' | 'explain';

async function post(path: string, authorization: string, body?: string, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(`console/${path}`, { method: 'POST', headers: { authorization }, body, signal });
  if (response.ok) return response;
  const { message } = (await response.json()) as { message: string };
  throw new Error(message, { cause: response.status });
}

/** Says once why the last login ended, if the user did not end it. */
export function takeLogoutReason(): string | null {
  const reason = sessionStorage.getItem(REASON_KEY);
  sessionStorage.removeItem(REASON_KEY);
  return reason;
}

function forgetLogin(): void {
  if (sessionStorage.getItem(STORAGE_KEY)) sessionStorage.setItem(REASON_KEY, LAPSED);
  sessionStorage.removeItem(STORAGE_KEY);
  location.reload();
}

export class Connection {
  private constructor(
    readonly user: string,
    readonly database: string,
    private readonly token: string,
  ) {}

  static async logIn(user: string, password: string, database: string): Promise<Connection> {
    const pair = String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`));
    const token = await (await post('login', `Basic ${btoa(pair)}`)).text();
    // The password may be right and the database still closed to this user.
    await post(`run?${new URLSearchParams({ database })}`, `Bearer ${token}`);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([user, database, token]));
    return new Connection(user, database, token);
  }

  static restore(): Connection | undefined {
    const saved = sessionStorage.getItem(STORAGE_KEY);
    return saved ? new Connection(...(JSON.parse(saved) as [string, string, string])) : undefined;
  }

  /** Tells this user's drafts and history from those of others in the same browser. */
  get owner(): string {
    return JSON.stringify([this.user, this.database]);
  }

  async logOut(): Promise<void> {
    const revoked = this.post('logout');
    sessionStorage.clear();
    await revoked.finally(forgetLogin);
  }

  /** This never rejects: a failure is the answer's error. */
  async run(sql: string, mode: Mode, { onStart, signal }: RunOptions = {}): Promise<Answer> {
    try {
      const response = await this.post(`run?${new URLSearchParams({ database: this.database, mode })}`, sql, signal);
      onStart?.(() => this.post(`cancel?run=${response.headers.get('x-run')}`));
      return readAnswer(new Uint8Array(await response.arrayBuffer()));
    } catch (error) {
      const { message, cause } = error as Error;
      if (cause === 401) forgetLogin();
      const lost = { message: 'the server did not answer', detail: 'A change may or may not have been committed.' };
      const report = cause ? { message } : mode === 'write' ? lost : { message: lost.message };
      return { results: [], tags: [], notices: [], error: { severity: 'ERROR', ...report } };
    }
  }

  /** Runs the page's own queries, each of which is a SELECT. */
  async read(...queries: string[]): Promise<Result[]> {
    const sql = queries.map((query) => query.replace('SELECT', `SELECT ${OWN_MARK}`)).join(';');
    const { results, error } = await this.run(sql, 'read');
    if (error) throw new Error(error.message);
    return results;
  }

  private post(path: string, body?: string, signal?: AbortSignal): Promise<Response> {
    return post(path, `Bearer ${this.token}`, body, signal);
  }
}
