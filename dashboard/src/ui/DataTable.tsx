import { Table, Text } from "@mantine/core";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

export interface Column<Item> {
  title: string;
  cell(item: Item): ReactNode;
  /** Numbers and buttons go to the right. */
  right?: boolean;
  /** Left out on a phone. */
  minor?: boolean;
}

interface Props<Item> {
  label: string;
  items: Item[];
  keyOf(item: Item): string | number;
  columns: (Column<Item> | false | undefined)[];
}

export function DataTable<Item>({ label, items, keyOf, columns }: Props<Item>) {
  const shown = columns
    .filter((column) => !!column)
    .map(({ title, cell, right, minor }, at) => ({
      key: `${at} ${title}`,
      title,
      cell,
      style: { className: right ? styles.number : undefined, visibleFrom: minor ? "sm" : undefined } as const,
    }));
  if (items.length === 0)
    return (
      <Text size="sm" c="dimmed" p="xs">
        There are none.
      </Text>
    );
  return (
    <div className={styles.scrolling}>
      <Table aria-label={label} verticalSpacing={7}>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ key, title, style }) => (
              <Table.Th key={key} scope="col" {...style}>
                {title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {items.map((item) => (
            <Table.Tr key={keyOf(item)}>
              {shown.map(({ key, cell, style }) => (
                <Table.Td key={key} {...style}>
                  {cell(item)}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
