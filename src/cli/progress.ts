const PROGRESS_INTERVAL_MS = 200;

/** One line on a terminal that is written over and over. Elsewhere, nothing. */
export class Progress {
  private timer: NodeJS.Timeout | undefined;

  follow(describe: () => string): void {
    if (!process.stderr.isTTY) return;
    clearInterval(this.timer);
    this.timer = setInterval(() => this.show(describe()), PROGRESS_INTERVAL_MS);
  }

  show(text: string): void {
    if (process.stderr.isTTY) process.stderr.write(`\r${text.slice(1 - (process.stderr.columns || 80))}\x1b[K`);
  }

  stop(): void {
    clearInterval(this.timer);
    this.show('');
  }
}
