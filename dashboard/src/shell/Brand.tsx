import { Group, Text } from "@mantine/core";
import logo from "./logo.svg";

export function Brand() {
  return (
    <Group gap={10} wrap="nowrap">
      <img src={logo} alt="" width={28} height={28} />
      <Text fw={750} fz={18} lts={1}>
        DAVE
      </Text>
    </Group>
  );
}
