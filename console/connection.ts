/** The page's calls to the server. The login lasts as long as the browser's tab. */
import { readAnswer, type Answer, type Result } from './messages.ts';

const STORAGE_KEY = 'login';

/** `read` refuses to write. `explain` measures one statement, and undoes what it changed. */
export type Mode = 'write' | 'read' | 'explain';

async function post(path: string, authorization: string, body?: string): Promise<Response> {
  const response = await fetch(`console/${path}`, { method: 'POST', headers: { authorization }, body });
  if (response.ok) return response;
  const { message } = (await response.json()) as { message: string };
  throw new Error(message, { cause: response.status });
}

function forgetLogin(): void {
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

  async logOut(): Promise<void> {
    const revoked = this.post('logout');
    sessionStorage.clear();
    await revoked.finally(forgetLogin);
  }

  /** Never rejects. `onStart` is given the way to cancel. */
  async run(sql: string, mode: Mode, onStart?: (cancel: () => Promise<unknown>) => void): Promise<Answer> {
    try {
      const response = await this.post(`run?${new URLSearchParams({ database: this.database, mode })}`, sql);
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

  /** For the page's own queries. */
  async read(sql: string): Promise<Result[]> {
    const { results, error } = await this.run(sql, 'read');
    if (error) throw new Error(error.message);
    return results;
  }

  private post(path: string, body?: string): Promise<Response> {
    return post(path, `Bearer ${this.token}`, body);
  }
}
