find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)

# Build the project's msg/ and srv/. The arguments are the packages that their fields come from.
macro(generate_interfaces)
  foreach(dependency ${ARGN})
    find_package(${dependency} REQUIRED)
  endforeach()
  ament_export_dependencies(rosidl_default_runtime)

  file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
    msg/*.msg srv/*.srv)
  rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${ARGN})

  # Each generated file includes the same large headers, so they are compiled together.
  foreach(kind generator_py typesupport_c typesupport_cpp typesupport_fastrtps_c
      typesupport_fastrtps_cpp typesupport_introspection_c)
    if(TARGET ${PROJECT_NAME}__rosidl_${kind})
      set_target_properties(${PROJECT_NAME}__rosidl_${kind}
        PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
      target_compile_options(${PROJECT_NAME}__rosidl_${kind} PRIVATE -w)
    endif()
  endforeach()

  # Together, the files of introspection_cpp would specialize a template after its use.
  if(TARGET ${PROJECT_NAME}__rosidl_typesupport_introspection_cpp)
    target_precompile_headers(${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
      PRIVATE <algorithm> <array> <memory> <string> <vector>)
  endif()

  # The ROS wheels export include directories that exist only on the machine that built them.
  get_directory_property(generators IMPORTED_TARGETS)
  list(FILTER generators INCLUDE REGEX "__rosidl_generator_py$")
  foreach(generator ${generators})
    get_target_property(directories ${generator} INTERFACE_INCLUDE_DIRECTORIES)
    if(directories)
      foreach(directory ${directories})
        if(NOT EXISTS "${directory}")
          list(REMOVE_ITEM directories "${directory}")
        endif()
      endforeach()
      set_target_properties(${generator}
        PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${directories}")
    endif()
  endforeach()
endmacro()
