#!/usr/bin/env node
import { Command } from 'commander';

await new Command('varve').description('A time-series and event database that speaks PostgreSQL').parseAsync();
