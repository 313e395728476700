cmake_minimum_required(VERSION 3.21)
project(ontogeny)

include(cmake/generate_interfaces.cmake)
find_package(ament_cmake_python REQUIRED)
generate_interfaces(builtin_interfaces sensor_msgs std_msgs)

# Each console script in pyproject.toml is also an executable for `ros2 run`.
file(STRINGS pyproject.toml scripts REGEX "^[a-z_]+ = \"[a-z_.]+:main\"$")
foreach(script ${scripts})
  string(REGEX MATCH "^([a-z_]+) = \"([a-z_.]+):" _ "${script}")
  set(name ${CMAKE_MATCH_1})
  set(module ${CMAKE_MATCH_2})
  configure_file(cmake/executable.py.in executables/${name} @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/${name} DESTINATION lib/${PROJECT_NAME})
endforeach()
install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

foreach(package ae_ros dn_ros ontogeny_common ontogeny_tools)
  ament_python_install_package(${package} PACKAGE_DIR src/${package})
endforeach()
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/executables/ontogeny DESTINATION bin)

if(BUILD_TESTING)
  find_package(ament_cmake_test REQUIRED)
  file(GLOB format_tests test/*/test_format_?.py)
  ament_add_test(installed
    COMMAND ${Python3_EXECUTABLE} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test/test_main_job.py
      ${CMAKE_CURRENT_SOURCE_DIR}/test/test_every_node.py
      ${format_tests}
      -p no:cacheprovider --junit-xml=${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/installed.xml
    RESULT_FILE ${AMENT_TEST_RESULTS_DIR}/${PROJECT_NAME}/installed.xml
    TIMEOUT 600)
endif()

ament_package()
