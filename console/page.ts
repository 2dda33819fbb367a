import { element, fill } from './dom.ts';

/** A page of figures that is read again every few seconds. While that fails, it keeps the last ones and says why. */
export abstract class Page {
  private readonly failure = element('div', { className: 'report error', role: 'alert' });
  readonly element = element('main', 'page', this.failure);

  async refresh(): Promise<void> {
    const message = await this.load().then(
      () => '',
      (error: Error) => `These figures may be old: ${error.message}`,
    );
    if (this.failure.textContent !== message) fill(this.failure, message);
  }

  protected abstract load(): Promise<void>;
}
