<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xff" complete_cpuset="0xff" allowed_cpuset="0xff" nodeset="0x5" complete_nodeset="0x5" allowed_nodeset="0x5">
    <object type="Package" os_index="0" cpuset="0x0f" complete_cpuset="0x0f" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x0f" complete_cpuset="0x0f" nodeset="0x1" complete_nodeset="0x1" local_memory="68719476736"/>
      <object type="L3Cache" cpuset="0x0f" complete_cpuset="0x0f" nodeset="0x1" complete_nodeset="0x1" cache_size="31457280" depth="3" cache_linesize="64" cache_associativity="12" cache_type="0">
        <object type="L2Cache" cpuset="0x03" complete_cpuset="0x03" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="10" cache_type="0">
          <object type="Core" os_index="0" cpuset="0x03" complete_cpuset="0x03" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="0" cpuset="0x01" complete_cpuset="0x01" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="1" cpuset="0x02" complete_cpuset="0x02" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
        <object type="L2Cache" cpuset="0x0c" complete_cpuset="0x0c" nodeset="0x1" complete_nodeset="0x1" cache_size="1310720" depth="2" cache_linesize="64" cache_associativity="10" cache_type="0">
          <object type="Core" os_index="1" cpuset="0x0c" complete_cpuset="0x0c" nodeset="0x1" complete_nodeset="0x1">
            <object type="PU" os_index="2" cpuset="0x04" complete_cpuset="0x04" nodeset="0x1" complete_nodeset="0x1"/>
            <object type="PU" os_index="3" cpuset="0x08" complete_cpuset="0x08" nodeset="0x1" complete_nodeset="0x1"/>
          </object>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-0f]">
        <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:2330] [10de:16c1] a1">
          <info name="PCIDevice" value="GH100"/>
        </object>
        <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0300 [1a03:2000] [1a03:2000] 41">
          <info name="PCIDevice" value="A management controller's display"/>
        </object>
        <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0680 [10de:22a3] [10de:1796] a1">
          <info name="PCIDevice" value="An NVLink switch"/>
        </object>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xf0" complete_cpuset="0xf0" nodeset="0x4" complete_nodeset="0x4">
      <object type="NUMANode" os_index="2" cpuset="0xf0" complete_cpuset="0xf0" nodeset="0x4" complete_nodeset="0x4" local_memory="34359738368"/>
      <object type="L2Cache" cpuset="0xf0" complete_cpuset="0xf0" nodeset="0x4" complete_nodeset="0x4" cache_size="2097152" depth="2" cache_linesize="64" cache_associativity="16" cache_type="0">
        <object type="Core" os_index="0" cpuset="0x10" complete_cpuset="0x10" nodeset="0x4" complete_nodeset="0x4">
          <object type="PU" os_index="4" cpuset="0x10" complete_cpuset="0x10" nodeset="0x4" complete_nodeset="0x4"/>
        </object>
        <object type="Core" os_index="1" cpuset="0x20" complete_cpuset="0x20" nodeset="0x4" complete_nodeset="0x4">
          <object type="PU" os_index="5" cpuset="0x20" complete_cpuset="0x20" nodeset="0x4" complete_nodeset="0x4"/>
        </object>
        <object type="Core" os_index="2" cpuset="0x40" complete_cpuset="0x40" nodeset="0x4" complete_nodeset="0x4">
          <object type="PU" os_index="6" cpuset="0x40" complete_cpuset="0x40" nodeset="0x4" complete_nodeset="0x4"/>
        </object>
        <object type="Core" os_index="3" cpuset="0x80" complete_cpuset="0x80" nodeset="0x4" complete_nodeset="0x4">
          <object type="PU" os_index="7" cpuset="0x80" complete_cpuset="0x80" nodeset="0x4" complete_nodeset="0x4"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[80-8f]">
        <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="1200 [1002:74a1] [1002:74a1] 00"/>
      </object>
    </object>
  </object>
  <cpukind cpuset="0xf0" forced_efficiency="0">
    <info name="CoreType" value="IntelAtom"/>
    <info name="FrequencyMaxMHz" value="3900"/>
  </cpukind>
  <cpukind cpuset="0x03" forced_efficiency="1">
    <info name="CoreType" value="IntelCore"/>
    <info name="FrequencyMaxMHz" value="5100"/>
  </cpukind>
  <cpukind cpuset="0x0c" forced_efficiency="2">
    <info name="CoreType" value="IntelCore"/>
    <info name="FrequencyMaxMHz" value="5200"/>
  </cpukind>
</topology>
